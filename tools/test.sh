#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test. Arguments go to ctest.
set -euo pipefail
cd "$(dirname "$0")/.."

DFSIM_EXTRA_PACKAGES="hdf5-tools python3-h5py python3-yaml python3-pandas python3-distributed ${DFSIM_EXTRA_PACKAGES:-}" tools/setup.sh
ctest --preset release --parallel "$(nproc)" "$@"
