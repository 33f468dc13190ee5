import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import lanewise
from lanewise.driver.cache import SHELVES, Cache, key_of
from lanewise.opencl import translate

SOURCE = """#include <value.h>
#warning noted
typedef struct node { global struct node *next; int value; } node;
kernel void fill(global node *p) { p[get_global_id(0)].value = VALUE; }
"""

pytestmark = pytest.mark.filterwarnings("ignore::lanewise.CompileWarning")


@pytest.fixture
def readings(tmp_path, monkeypatch):
    """A list that grows each time the front end reads the user's source."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LANEWISE_CACHE", str(tmp_path / "cache"))
    for folder in ("first", "second"):
        os.mkdir(folder)
    Path("second/value.h").write_text("#define VALUE 1")
    seen, real = [], translate.translate

    def counted(source, *args, **keywords):
        seen.extend([source] * (source.text == SOURCE))
        return real(source, *args, **keywords)

    monkeypatch.setattr(translate, "translate", counted)
    return seen


def build(flags="", **keywords):
    return lanewise.compile(SOURCE, f"-I first -I second {flags}", **keywords)


def filled(program):
    nodes = np.zeros(1, program.dtypes["node"])
    program.fill((1,), None, nodes)
    return nodes["value"][0]


def entries():
    return sorted(Path("cache").rglob("*.entry"))


def test_a_hit_needs_no_front_end(readings):
    cold = build()
    results = filled(cold), cold.emit("spirv"), list(map(str, cold.warnings))
    with pytest.warns(lanewise.CompileWarning, match="noted"):
        warm = build()
    assert (filled(warm), warm.emit("spirv"), list(map(str, warm.warnings))) == results
    assert len(readings) == 1


def test_every_input_is_in_the_key(readings, monkeypatch):
    assert filled(build()) == 1
    Path("second/value.h").write_text("#define VALUE 2")
    assert filled(build()) == 2
    Path("first/value.h").write_text("#ifndef VALUE\n#define VALUE 3\n#endif")
    assert filled(build()) == 3
    assert filled(build("-DVALUE=4")) == 4
    assert filled(build(check="off")) == 3
    assert len(readings) == 5
    monkeypatch.setattr("lanewise.native.machine.LLVM_VERSION", "another")
    assert filled(build()) == 3
    assert len(readings) == 6


@pytest.mark.usefixtures("readings")
def test_a_program_keeps_the_headers_that_it_was_built_with():
    build()
    early = build()
    Path("second/value.h").write_text("#define VALUE 2")
    assert [filled(build()), filled(early), filled(build())] == [2, 1, 2]


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data[:-9] + bytes(9), lambda data: b""]
)
def test_damaged_entries_are_replaced(readings, damage):
    spirv = build().emit("spirv")
    for path in entries():
        path.write_bytes(damage(path.read_bytes()))
    assert build().emit("spirv") == build().emit("spirv") == spirv
    assert len(readings) == 2


@pytest.mark.usefixtures("readings")
def test_an_unusable_disk_is_no_failure(monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "replace", full)
    spirv = build().emit("spirv")
    assert not [path for path in Path("cache").rglob("*") if path.is_file()]
    monkeypatch.setenv("LANEWISE_CACHE", "second/value.h")
    assert build().emit("spirv") == spirv


def test_size_is_bounded_and_other_files_stay(tmp_path):
    cache = Cache(str(tmp_path), SHELVES * 20_000)
    (tmp_path / "00").mkdir()
    (tmp_path / "00/notes.txt").write_text("mine")
    (tmp_path / "00/.killed.partial").write_bytes(bytes(30_000))
    for number in range(600):
        cache.put(key_of(number), bytes(9_000))
    assert sum(path.stat().st_size for path in tmp_path.glob("*/*")) <= SHELVES * 20_000
    assert (tmp_path / "00/notes.txt").exists()
    assert not (tmp_path / "00/.killed.partial").exists()
    assert len(list(tmp_path.glob("*/*.entry"))) > SHELVES


def test_concurrent_writers_never_mix(tmp_path):
    def write_and_read(number):
        cache = Cache(str(tmp_path))
        cache.put(key_of("same"), [number] * 20_000)
        return set(cache.get(key_of("same")))

    with ThreadPoolExecutor(4) as pool:
        assert all(len(seen) == 1 for seen in pool.map(write_and_read, range(100)))
