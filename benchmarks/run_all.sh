#!/usr/bin/env bash
# Runs the benchmarks behind docs/performance.md and redraws its chart, in about five minutes:
#   benchmarks/run_all.sh [CORPUS]
# Needs `pip install ".[test,bench]"` and an idle machine. The corpus is fetched if it is missing.
set -euo pipefail
cd "$(dirname "$0")/.."
corpus=${1:-build/corpus}
peers=$(tools/peers.sh)
eval "$peers"
python conformance/fetch_corpus.py "$corpus" >/dev/null
mkdir -p build

run() { echo "== $*"; python "$@"; }
for suite in kernels styles held_out; do
  run benchmarks/compare.py "benchmarks/$suite" --speeds "build/$suite.json"
done
run conformance/real_kernels.py "$corpus" --routes lanewise,intel,pocl --time
run conformance/corpus.py "$corpus" --time --match '^(?!hashcat)'
run conformance/corpus.py "$corpus" --time --match '^hashcat'
for script in start_up launch spirv_run mlir_functions checks; do
  run "benchmarks/$script.py"
done
run benchmarks/chart.py docs/performance.svg build/{kernels,styles,held_out}.json
