"""Map a kernel over a Dask array on a cluster. Needs `pip install "lanewise[dask]"`.

A kernel pickles as its source, and each worker compiles it for its own CPU. Give a scheduler's
address as the argument, or none to start two worker processes here.
"""

import sys
from pathlib import Path

import dask.array as da
import numpy as np
from dask.distributed import Client

import lanewise


def saxpy_block(x, y, kernel):
    out = y.copy()  # Dask's tasks must leave their inputs as they are
    kernel((x.size,), None, 2.0, np.ascontiguousarray(x), out, x.size)
    return out


def connect():
    if len(sys.argv) > 1:
        return Client(sys.argv[1])
    return Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


if __name__ == "__main__":
    program = lanewise.load(Path(__file__).with_name("saxpy.cl"))
    x = da.arange(1_000_000, dtype=np.float32, chunks=250_000)
    y = da.map_blocks(
        saxpy_block, x, da.ones_like(x), kernel=program.saxpy, meta=np.empty(0, np.float32)
    )
    with connect():
        assert da.all(y == 2 * x + 1).compute()
    print(f"{y.npartitions} blocks on the cluster agree with Dask's own arithmetic")
