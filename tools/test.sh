#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test. Arguments go to ctest.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(hdf5-tools python3-h5py python3-yaml python3-pandas python3-distributed python3-pip python3-setuptools
  python3-wheel chromium chromium-driver python3-selenium fonts-liberation python3-jsonschema dpkg-dev file time
  git)
DFSIM_EXTRA_PACKAGES="${packages[*]} ${DFSIM_EXTRA_PACKAGES:-}" tools/setup.sh
ctest --preset release --parallel "$(nproc)" "$@"
