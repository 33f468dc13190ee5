import numpy as np
import pytest
from library.harness import check

from lanewise.native.machine import host


@pytest.mark.skipif(not host()[0].startswith("x86"), reason="other processors convert halves")
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_every_half_converts_on_a_processor_without_f16c(monkeypatch):
    monkeypatch.setattr("lanewise.driver.cpu.host", lambda: (host()[0], "x86-64", ""))
    halves = np.arange(2**16, dtype="u2").view("f2")
    check({"(float)x": halves.astype("f4")}, x=halves)
    ties = (halves[:-1].astype("f4") + halves[1:]) / 2
    near = [np.nextafter(ties, np.float32(end)) for end in (-np.inf, np.inf)]
    floats = np.concatenate([halves, ties, *near, np.array([65519, 65520, 1e30, 1e-40], "f4")])
    check({"(half)x": floats.astype("f2")}, x=floats)
