import ctypes
import itertools

import pytest
from library.harness import build

from lanewise.runtime import printf


def printed(capsys, body, size=1, local_size=None, before=""):
    build(f"{before} kernel void k() {{ int i = get_global_id(0); {body} }}").k((size,), local_size)
    return capsys.readouterr().out


def c_format(spec, value):
    text = ctypes.create_string_buffer(500)
    snprintf = ctypes.pythonapi["PyOS_snprintf"]
    snprintf.argtypes = ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p
    argument = ctypes.c_double(value) if isinstance(value, float) else ctypes.c_int(value)
    snprintf(text, len(text), spec.encode(), argument)
    return text.value.decode()


@pytest.mark.parametrize(
    ("letters", "value"),
    [
        *[("d i u o x X hhd hu", value) for value in (0, -70000, 200)],
        *[("f F e E g G a A", value) for value in (-0.0, 1.96875, 1e-7, -123456789.5, 1e999)],
    ],
)
def test_conversions_match_the_c_library(capsys, letters, value):
    options = ["", "-", "+0", " ", "#"], ["", "12"], ["", ".0", ".3"], letters.split()
    specs = ["%" + "".join(parts) for parts in itertools.product(*options)]
    operand = "INFINITY" if value == 1e999 else value
    arguments = f", {operand}" * len(specs)
    text = printed(capsys, f'printf("{"|".join(specs)}"{arguments});')
    assert dict(zip(specs, text.split("|"), strict=True)) == {s: c_format(s, value) for s in specs}


def test_vectors_characters_and_strings(capsys):
    body = r"""
    printf("%2.2v4hlf %#v3hhx ", (float4)(1, 2, 3, 4.5f), (uchar3)(1, 250, 0));
    printf("%v2ld %v2hg|", (long2)(LONG_MIN, 1), (half2)(0.5h, 2));
    printf("%c%3c %s %-6.2s| %lu 100%% é %d\n", 'a', 'b', "text", "abc" + 1, ULONG_MAX);"""
    vectors = "1.00,2.00,3.00,4.50 0x1,0xfa,0 -9223372036854775808,1 0.5,2"
    assert printed(capsys, body) == f"{vectors}|a  b text bc    | {2**64 - 1} 100% é %d\n"


def test_strings_chosen_at_run_time(capsys):
    table = 'constant char names[3][4] = {"one", "two", "six"};'
    body = 'printf("%s %s;", i % 2 ? "odd" : "even", names[i]);'
    assert printed(capsys, body, 3, before=table) == "even one;odd two;even six;"


def test_output_is_ordered_by_group_barrier_and_item(capsys):
    body = """printf("%d", i); if (i % 3) printf("!"); printf(" ");
              barrier(CLK_LOCAL_MEM_FENCE);
              if (get_local_id(0) == 0) printf("end\\n");"""
    items = [f"{i}{'!' * bool(i % 3)} " for i in range(600)]
    expected = "".join("".join(items[i : i + 20]) + "end\n" for i in range(0, 600, 20))
    assert printed(capsys, body, 600, (20,)) == expected


def test_a_full_buffer_is_reported(capsys, monkeypatch):
    monkeypatch.setattr(printf, "BUFFER_SLOTS", 40)
    with pytest.warns(UserWarning, match="printed more than"):
        text = printed(capsys, 'for (int n = 0; printf("%d ", n) == 0; n++);')
    assert text == "0 1 2 3 4 "


def test_one_call_with_several_formats_and_braces(capsys):
    body = 'printf(i % 2 ? "{%d} " : "{}%#x ", i - 2);'
    assert printed(capsys, body, 4) == "{}0xfffffffe {-1} {}0 {1} "
