from lanewise.ir import ops
from lanewise.targets.builtins import builtin, names, overloads, visible
from lanewise.targets.ctype import FLOAT, UINT, ULONG, Vector


def test_no_two_overloads_have_the_same_parameters():
    for name in names():
        assert len({overload.params for overload in overloads(name)}) == len(overloads(name)), name


def test_size_t_follows_the_pointer_width():
    assert builtin("get_global_id", UINT).result is ULONG
    assert builtin("get_global_id", UINT, pointer_bits=32).result is UINT
    assert builtin("sin", FLOAT, pointer_bits=32) is builtin("sin", FLOAT)


def test_versions_and_features_hide_overloads():
    def first_params(name, version, *macros):
        return {overload.params[0].name for overload in visible(name, version, macros)}

    assert not first_params("ctz", 120)
    assert "int" in first_params("ctz", 200)
    assert not {"double", "half4"} & first_params("sin", 120)
    assert {"double", "half4"} <= first_params("sin", 120, "cl_khr_fp64", "cl_khr_fp16")
    assert first_params("vstore_half", 120) == {"float"}


def test_only_what_acts_alike_on_scalars_is_elementwise():
    float4 = Vector(FLOAT, 4)
    assert builtin("fmin", float4, float4).traits == ops.ELEMENTWISE
    assert not builtin("fmin", float4, FLOAT).traits
    assert not builtin("isnan", float4).traits
