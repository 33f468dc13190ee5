import io
from typing import NamedTuple

import pytest

from lanewise.cli import execute


class Done(NamedTuple):
    status: int
    out: bytes
    err: str


@pytest.fixture
def command(tmp_path, monkeypatch, capfdbinary):
    """Runs `lanewise WORDS` in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*words, stdin=""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        try:
            status = execute([str(word) for word in words])
        except SystemExit as exit:
            status = exit.code
        out, err = capfdbinary.readouterr()
        return Done(status, out, err.decode())

    return run
