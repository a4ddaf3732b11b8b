#!/usr/bin/env bash
# Installs what is missing, builds, and runs one model on the machines of four vendors.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/setup.sh dfsim

example=scenarios/examples/four-vendors.yaml
machines=("system=cs3" "system=sn40l chips=8" "system=bow chips=32" "system=groqchip chips=80 workload.weights=int8")
figure() { sed -n "s/^$1  *//p" <<<"$summary" | head -n 1; }

echo "Llama 3.1 8B decodes for one user with 1,024 tokens of context ($example)."
echo
printf '%-15s %-12s %-30s %-22s %s\n' System Strategy "Time a token" Rate "Energy a token"
for machine in "${machines[@]}"; do
  read -ra keys <<<"$machine"
  summary=$(build/dfsim run "$example" "${keys[@]}")
  time=$(figure Time)
  printf '%-15s %-12s %-30s %-22s %s\n' "$(figure System)" "$(figure Mapping | cut -d, -f1)" "${time/µ/u}" \
    "$(figure Rate | sed 's|tokens/s.*|tokens/s|')" "$(figure Energy)"
done
echo
echo "For one of them in full: build/dfsim run $example ${machines[0]} -o trace.h5"
