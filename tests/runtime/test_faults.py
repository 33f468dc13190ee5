"""Faulty kernels are reported at the right line, and sound ones are not."""

import numpy as np
import pytest
from fault_cases import ONLY_FULL, OUT_OF_BOUNDS, SOUND, SPLIT_GROUPS, TEMPLATE, launch

import lanewise


def expect_fault(body, item, words, check, flags=""):
    with pytest.raises(lanewise.KernelError) as caught:
        launch(body, check, flags)
    error, lines = caught.value, TEMPLATE.format(body=body).splitlines()
    assert words in str(error)
    assert error.kernel == "k"
    assert lines[error.line - 1].endswith("//!")
    assert item is None or error.work_item == (item,)


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """So that the first fault in order is the one found."""
    monkeypatch.setenv("LANEWISE_THREADS", "1")


@pytest.mark.parametrize(("body", "item", "words"), OUT_OF_BOUNDS + SPLIT_GROUPS)
def test_bounds_and_barriers(body, item, words):
    expect_fault(body, item, words, "bounds")
    expect_fault(body, item, words, "bounds", "-fsimd-width=8")
    expect_fault(body, item, words, "bounds", "-fsimd-width=1")
    expect_fault(body, item, words, "full")


@pytest.mark.parametrize(("body", "item", "words"), ONLY_FULL)
def test_full(body, item, words):
    expect_fault(body, item, words, "full")


@pytest.mark.parametrize("body", SOUND)
@pytest.mark.parametrize("check", ["bounds", "full", "off"])
def test_no_false_alarm(body, check):
    launch(body, check)


def test_fault_in_a_called_function_names_its_line():
    with pytest.raises(lanewise.KernelError, match="in put"):
        launch("put(mine, l); a[i] = mine[0];", "bounds")


def test_message_has_place_and_caret_and_the_kernel_stays_usable():
    source = "kernel void k(global float *x) {\n  x[get_global_id(1)] = 1;\n}"
    kernel = lanewise.compile(source, name="k.cl").k
    with pytest.raises(lanewise.KernelError) as caught:
        kernel((1, 5), None, np.zeros(4, np.float32))
    heading, line, caret = str(caught.value).splitlines()
    assert heading.startswith("k.cl:2:")
    assert "error: kernel 'k', work-item (0, 4): out-of-bounds write at index 4" in heading
    assert (line, caret.strip()) == (source.splitlines()[1], "^")
    with pytest.raises(lanewise.KernelError, match="'x', which is null or empty"):
        kernel((1, 5), None, None)
    kernel((1, 5), None, x := np.zeros(5, np.float32))
    assert x.tolist() == [1] * 5


def test_race_between_overlapping_arguments():
    source = """kernel void k(global int *a, global int *b) {
        a[get_global_id(0)] = b[get_global_id(0)] + 1;
    }"""
    kernel, data = lanewise.compile(source, check="full").k, np.zeros(9, np.int32)
    kernel((8,), None, data, data)
    with pytest.raises(lanewise.KernelError, match="data race"):
        kernel((8,), None, data[1:], data[:-1])
