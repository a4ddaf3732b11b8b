import { barChart } from "../charts/bars.js";
import { causeShares } from "../charts/causes.js";
import { causes } from "../charts/theme.js";
import { figure } from "../figure.js";

export function causesFigure(runs) {
  const times = runs.map(({ results }) => causes.map(({ key }) => results.time_by_cause?.[key] ?? 0));
  const labels = runs.map(({ label }) => label);
  const ofOne = () =>
    barChart({
      categories: causes.map(({ name }) => name),
      series: causes.map(({ colour }, own) => ({
        colour,
        values: times[0].map((time, cause) => (cause === own ? time : null)),
      })),
      axis: { title: "Time", unit: "s" },
    });
  return figure("Time by cause", () => ({
    spec: runs.length === 1 ? ofOne() : causeShares(labels, times),
    rows: () =>
      labels.flatMap((trace, run) =>
        causes.map(({ key }, cause) => ({ trace, cause: key, time_s: times[run][cause] })),
      ),
    caption: "What the critical path spent its time on. The causes add up to the simulated time.",
  }));
}
