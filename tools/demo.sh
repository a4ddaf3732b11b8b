#!/usr/bin/env bash
# Installs what is missing, builds, runs one model on the machines of four vendors, and draws the runs.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/setup.sh dfsim

example=scenarios/examples/four-vendors.yaml
machines=("system=cs3" "system=sn40l chips=8" "system=bow chips=32" "system=groqchip chips=80 workload.weights=int8")
folder=$PWD/build/demo
traces=()
mkdir -p "$folder"
field() { sed -n "s/^$1  *//p" <<<"$summary" | head -n 1; }

echo "Llama 3.1 8B decodes for one user with 1,024 tokens of context ($example)."
echo
printf '%-15s %-12s %-28s %-9s %-16s %s\n' System Strategy "Time a token" Error Rate "Energy a token"
for machine in "${machines[@]}"; do
  read -ra keys <<<"$machine"
  traces+=("$folder/${keys[0]#system=}.h5")
  summary=$(build/dfsim run "$example" "${keys[@]}" -o "${traces[-1]}")
  time=$(field Time)
  printf '%-15s %-12s %-28s %-9s %-16s %s\n' "$(field System)" "$(field Mapping | cut -d, -f1)" "${time/µ/u}" \
    "$(field Accuracy | sed 's/^expect an error of //; s/:.*//')" "$(field Rate | sed 's|tokens/s.*|tokens/s|')" "$(field Energy)"
done
echo
echo "For one of them in full: build/dfsim run $example ${machines[0]}"
echo "To see them side by side, open this report in a browser:"
build/dfsim report "${traces[@]}" -o "$folder/report.html"
