#!/usr/bin/env bash
# Installs lanewise from a wheel, an sdist and a git URL of the last commit, each into a new
# environment outside the checkout, and does the main job there with no other program on PATH.
#   tools/check_package.sh [PYTHON...]
set -euo pipefail
root=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH
cd "$scratch"
git clone -q "$root" checkout
cp -r checkout/examples .
echo 'kernel void wave(global float *p) { *p = sin(*p); }' >wave.cl

python3 -m venv builder
builder/bin/pip install -q build
builder/bin/python -m build --quiet --outdir dist checkout

for python in "${@:-python3}"; do
  for source in dist/*.whl dist/*.tar.gz "git+file://$scratch/checkout"; do
    "$python" -m venv --clear fresh
    fresh/bin/pip install -q "$source"
    (
      export PATH=$scratch/fresh/bin LANEWISE_CACHE=0
      python examples/saxpy.py >/dev/null
      [[ $(python -m lanewise run wave.cl 1) == 'p = [0.84147'* ]]
      for target in spirv amdgpu ptx cpu llvm mlir; do lanewise compile wave.cl -t "$target"; done
      lanewise-offline-compiler --source=wave.cl --output=wave.spv --mode=spir-v -- -cl-std=CL3.0
      echo "$(lanewise --version) from $source works on $(python --version)"
    )
  done
done
