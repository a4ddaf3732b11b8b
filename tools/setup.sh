#!/usr/bin/env bash
# Installs the Debian packages that are missing, and builds the given targets (by default, all) into build/.
# GCC 16, CMake 4.4 and Node.js 26 are newer than Debian 12's, and have to be on the PATH.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(ninja-build pkg-config libsimgrid-dev libboost-graph-dev libyaml-cpp-dev libhdf5-dev
  libgtest-dev libgmock-dev libcli11-dev libfmt-dev nlohmann-json3-dev libcsv-dev libcminpack-dev libisal-dev
  libjemalloc-dev libicu-dev libeigen3-dev)
read -ra extra <<<"${DFSIM_EXTRA_PACKAGES:-}"

if command -v dpkg-query >/dev/null; then
  missing=()
  for package in "${packages[@]}" "${extra[@]}"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  if ((${#missing[@]})); then
    as_root=(env DEBIAN_FRONTEND=noninteractive)
    ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
  fi
fi

cmake --preset release >/dev/null
cmake --build --preset release --parallel "$(nproc)" --target "${@:-all}" >&2
