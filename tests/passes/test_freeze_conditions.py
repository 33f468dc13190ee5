from peers import run_tool

import lanewise


def test_guarded_overflow_is_not_poison_to_llvm():
    caller = """define i1 @at_the_limit() {
        %fits = call spir_func i1 @fits(i32 2147483647)
        ret i1 %fits
    }"""
    text = lanewise.compile("bool fits(int n) { return n < INT_MAX && n + 1 > 5; }").emit("llvm")
    assert "freeze" in text
    assert b"ret i1 false" in run_tool("opt-22", "-S", "-passes=inline,sccp", stdin=text + caller)
