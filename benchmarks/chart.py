"""Draw each kernel's speed against the faster peer, from what `compare.py --speeds` wrote.

python benchmarks/chart.py OUT.svg SPEEDS.json...
"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt


def main(output, *paths):
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "lanewise", "font.size": 9}
    figure, axes = plt.subplots(figsize=(7, 7), layout="constrained")
    for path in map(Path, paths):
        speeds = dict(sorted(json.loads(path.read_text()).items(), key=lambda item: -item[1]))
        bars = axes.barh(list(speeds), [s - 1 for s in speeds.values()], left=1, label=path.stem)
        axes.bar_label(bars, [f"{speed:.1f}" for speed in speeds.values()], padding=2)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlabel="speed against the faster of PoCL and Intel's runtime")
    axes.set_xticks(ticks := [0.5, 1, 2, 4, 8, 16], [f"{tick}x" for tick in ticks])
    axes.minorticks_off()
    axes.margins(x=0.1, y=0.01)
    axes.invert_yaxis()
    figure.legend(loc="outside upper center", ncols=len(paths))
    figure.savefig(output, metadata={"Date": None} if output.endswith("svg") else None)


if __name__ == "__main__":
    main(*sys.argv[1:])
