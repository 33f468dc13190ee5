"""Reading, checking and printing; `lanewise opt`; and the Python API."""

import random
import re
from pathlib import Path

import pytest

import lanewise
from lanewise import mlir
from lanewise.cli import execute
from lanewise.ir.constants import const, int_value

HERE = Path(__file__).parent


def opt(capfd, *words):
    status = execute(["opt", *map(str, words)])
    return status, *capfd.readouterr()


def normal(text):
    return mlir.print_module(mlir.parse(text))


def test_verifier_messages(capfd):
    status, _, errors = opt(
        capfd, HERE / "invalid.mlir", "-split-input-file", "--verify-diagnostics"
    )
    assert (status, errors) == (0, "")


def test_unmet_and_unexpected_diagnostics_fail(tmp_path, capfd):
    path = tmp_path / "a.mlir"
    path.write_text("// expected-error @below {{never}}\nmodule {}\n// -----\nfoo.bar\n")
    status, _, errors = opt(capfd, path, "--split-input-file", "--verify-diagnostics")
    assert status == 1
    assert 'a.mlir:1:4: error: expected error "never" was not produced' in errors
    assert "a.mlir:4:1: error: unexpected error: custom op 'foo.bar' is unknown" in errors


def test_a_failure_leaves_the_output_file(tmp_path, capfd):
    (tmp_path / "in.mlir").write_text("func.func @f(")
    (tmp_path / "out").write_text("kept")
    assert opt(capfd, tmp_path / "in.mlir", "-o", tmp_path / "out")[0] == 1
    assert opt(capfd, tmp_path / "in.mlir", "--no-such-pass")[0] == 2
    assert opt(capfd, tmp_path / "in.mlir", "--convert-func-to-llvm=index-bitwidth=32")[0] == 2
    assert opt(capfd, tmp_path / "in.mlir", "--pass-pipeline=func.func(cse")[0] == 2
    assert (tmp_path / "out").read_text() == "kept"


def test_old_syntax_prints_as_today():
    old = """
    !pair = type !llvm.struct<(i32, ptr<f32, 1>)>
    func @f(%p: !llvm.ptr<!pair>, %m: memref<?x4xf32, offset: ?, strides: [?, 1]>,
            %v: vector<2x4xf32>) -> f32 {
      %c0 = constant 0 : index
      %q = llvm.getelementptr %p[0, 1] : (!llvm.ptr<!pair>) -> !llvm.ptr<ptr<f32, 1>>
      %r = llvm.load %q : !llvm.ptr<ptr<f32, 1>>
      %x = load %m[%c0, %c0] : memref<?x4xf32, offset: ?, strides: [?, 1]>
      llvm.store %x, %r : !llvm.ptr<f32, 1>
      %n = llvm.mlir.null : !llvm.ptr<i8>
      %y = vector.extract %v[1 : i32, 2 : i32] : vector<2x4xf32>
      %s = splat %y : vector<4xf32>
      %e = vector.extractelement %s[%c0 : index] : vector<4xf32>
      %m1 = vector.reduction "maxf", %s : vector<4xf32> into f32
      %t = cmpf "olt", %x, %y : f32
      cond_br %t, ^a(%x : f32), ^a(%y : f32)
    ^a(%z: f32):
      return %z : f32
    }"""
    new = """
    func.func @f(%p: !llvm.ptr, %m: memref<?x4xf32, strided<[?, 1], offset: ?>>,
                 %v: vector<2x4xf32>) -> f32 {
      %c0 = arith.constant 0 : index
      %q = llvm.getelementptr %p[0, 1] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i32, ptr<1>)>
      %r = llvm.load %q : !llvm.ptr -> !llvm.ptr<1>
      %x = memref.load %m[%c0, %c0] : memref<?x4xf32, strided<[?, 1], offset: ?>>
      llvm.store %x, %r : f32, !llvm.ptr<1>
      %n = llvm.mlir.zero : !llvm.ptr
      %y = vector.extract %v[1, 2] : f32 from vector<2x4xf32>
      %s = vector.broadcast %y : f32 to vector<4xf32>
      %e = vector.extract %s[0] : f32 from vector<4xf32>
      %m1 = vector.reduction <maxnumf>, %s : vector<4xf32> into f32
      %t = arith.cmpf olt, %x, %y : f32
      cf.cond_br %t, ^a(%x : f32), ^a(%y : f32)
    ^a(%z: f32):
      return %z : f32
    }"""
    assert normal(old) == normal(new)


def test_unknown_operations_and_attributes_are_kept():
    line = (
        '%0:2 = "my.op"() <{p = #my.attr<"a>b", [1]>}> ({\n  }) '
        '{a = [1, 2.500000e+00 : f32, @x::@y], b, "c d" = dense<[1, -1]> : tensor<2xi8>, '
        'e = "\\22\\FF", f = 0x7FC00000 : f32} : () -> (!my.type<4>, complex<f32>)'
    )
    module = mlir.parse(line)
    mlir.run_passes(module, "canonicalize,cse")
    assert mlir.print_module(module) == f"module {{\n  {line}\n}}\n"


def test_symbols_that_attributes_name_are_kept():
    module = mlir.parse("""
    memref.global "private" @g : memref<2xi32> = dense<[1,2]>
    llvm.mlir.global internal @inner(1 : i32) : i32
    llvm.mlir.global internal @outer() : !llvm.ptr {
      %0 = llvm.mlir.addressof @inner : !llvm.ptr
      llvm.return %0 : !llvm.ptr
    }
    func.func private @a() { return }
    func.func private @b() { return }
    func.func private @c() { return }
    func.func private @gone() { return }
    func.func @f() -> (memref<2xi32>, () -> (), !llvm.ptr) {
      "foo.call"() {callee = @a} : () -> ()
      "foo.ref"() {x = [@c]} : () -> ()
      %m = memref.get_global @g : memref<2xi32>
      %f = func.constant @b : () -> ()
      %p = llvm.mlir.addressof @outer : !llvm.ptr
      return %m, %f, %p : memref<2xi32>, () -> (), !llvm.ptr
    }
    """)
    mlir.run_passes(module, "inline,symbol-dce")
    assert list(module.symbols) == ["g", "inner", "outer", "a", "b", "c", "f"]


def test_files_as_people_save_them():
    text = (HERE / "programs/control.mlir").read_text()
    assert normal(b"\xef\xbb\xbf// \xe9\r\n" + text.replace("\n", "\r\n").encode()) == normal(text)
    with pytest.raises(lanewise.CompileError, match="UTF-8"):
        mlir.parse(text.encode("utf-16"))


def test_mem2reg_repairs_address_spaces(tmp_path, capfd):
    text = """func.func @f(%p: !llvm.ptr<{0}>) -> !llvm.ptr<{1}> {{
      %slot = memref.alloca() : memref<!llvm.ptr<{1}>>
      memref.store %p, %slot[] : memref<!llvm.ptr<{1}>>
      %q = memref.load %slot[] : memref<!llvm.ptr<{1}>>
      return %q : !llvm.ptr<{1}>
    }}"""
    path = tmp_path / "f.mlir"
    path.write_text(text.format(1, 4))
    status, _, errors = opt(capfd, path)
    assert status == 1 and "address space 1 (global) is not 4 (generic)" in errors
    status, output, errors = opt(capfd, path, "--pass-pipeline=builtin.module(func.func(mem2reg))")
    assert status == 0 and "f.mlir:3:7: warning" in errors
    assert "llvm.addrspacecast" in output and "memref." not in output
    path.write_text(text.format(1, 3))
    status, _, errors = opt(capfd, path, "--mem2reg")
    assert status == 1 and "f.mlir:3:7: error" in errors


def test_a_pass_in_python():
    def shift(builder, op):
        if op.kind.name == "arith.muli" and int_value(op.operands[1]) == 8:
            return mlir.create(
                builder, "arith.shli", [op.operands[0], const(op.type, 3)], [op.type]
            )
        return None

    module = mlir.parse("""func.func @f(%x: i32, %c: i1) -> i32 {
      %eight = arith.constant 8 : i32
      %r = scf.if %c -> i32 { %y = arith.muli %x, %eight : i32  scf.yield %y : i32 }
          else { scf.yield %x : i32 }
      return %r : i32
    }""")
    mlir.register_pass("use-shifts", lambda module: mlir.rewrite(module, shift))
    mlir.run_passes(module, "use-shifts,dce")
    text = mlir.print_module(module)
    assert "muli" not in text
    assert lanewise.compile(text, language="mlir").functions["f"](5, True) == 40


def nested(depth):
    return "func.func @f(%c: i1) {\n" + "scf.if %c {\n" * depth + "}\n" * depth + "return }"


def doubling(count):
    return "!t0 = i8\n" + "".join(
        f"!t{i + 1} = !llvm.struct<(!t{i}, !t{i})>\n" for i in range(count)
    )


@pytest.mark.parametrize(
    "text",
    [
        nested(600),
        '"a.b"() {a = ' + "[" * 9000,
        "!a = " + "memref<" * 9000,
        "#a = affine_map<() -> " + "(" * 9000,
        doubling(60),
    ],
    ids=range(5),
)
def test_limits(text):
    with pytest.raises(lanewise.CompileError, match=r"\d+:\d+: error: .*(500 levels|expands to)"):
        mlir.parse(text)


def test_depth_below_the_limit():
    assert lanewise.compile(normal(nested(490)), language="mlir").functions["f"](True) is None


@pytest.mark.parametrize(
    "path",
    [*sorted(HERE.glob("programs/*.mlir")), HERE / "invalid.mlir"],
    ids=lambda path: path.stem,
)
def test_mutants_get_a_located_error_or_lower(path):
    generator = random.Random(path.stem)
    sections = [
        re.findall(r"[\w%.#@!^]+|\s+|.", text) for text in path.read_text().split("// -----")
    ]
    for _ in range(80):
        tokens = list(generator.choice(sections))
        places = [i for i, token in enumerate(tokens) if not token.isspace()]
        place = generator.choice(places)
        alike = [
            tokens[i] for i in places if tokens[i][0] == tokens[place][0] or tokens[i][0].isdigit()
        ]
        tokens[place] = generator.choice([*alike, ""])
        try:
            module = mlir.parse("".join(tokens))
            assert normal(text := mlir.print_module(module)) == text
            mlir.run_passes(module, "convert-to-llvm")
        except lanewise.CompileError as error:
            assert error.diagnostics[0].line, error
