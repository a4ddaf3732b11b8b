#!/usr/bin/env bash
# Makes the README's picture of a report. Needs build/dfsim, Chromium and the Liberation fonts.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
build/dfsim run scenarios/examples/cerebras-whole-graph.yaml model.layers=24 workload.batch=16 -o "$scratch/wafer.h5" >/dev/null
build/dfsim report "$scratch/wafer.h5" -o "$scratch/wafer.html" >/dev/null

# A window this wide shows the page in two columns. Chromium has no sandbox for root.
options=(--headless --hide-scrollbars "--window-size=2360,1660" --force-device-scale-factor=0.75 --virtual-time-budget=10000)
((EUID != 0)) || options+=(--no-sandbox)
mkdir -p docs/images
chromium "${options[@]}" --user-data-dir="$scratch/profile" --screenshot=docs/images/report.webp "file://$scratch/wafer.html"
