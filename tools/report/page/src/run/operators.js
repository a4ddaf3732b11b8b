import { barChart } from "../charts/bars.js";
import { causeSeries } from "../charts/causes.js";
import { rooflineChart } from "../charts/roofline.js";
import { blue, causes, ink, orange } from "../charts/theme.js";
import { figure } from "../figure.js";
import { counted, percent, quantity } from "../format.js";
import { most, sum } from "../lists.js";

const mostBars = 14;
const mostLabels = 5;

export function operatorsFigure(run) {
  const shown = run.operators.filter(({ time_s }) => time_s > 0).slice(0, mostBars);
  if (shown.length === 0) return null;
  return figure(run.titled("Costliest operators"), () => ({
    spec: barChart({
      categories: shown.map(({ name }) => name),
      series: causeSeries(shown.map(({ by_cause }) => by_cause)),
      axis: { title: "Time of the whole machine", unit: "s" },
      width: 270,
      labelWidth: 180,
    }),
    rows: () =>
      run.operators.map(({ by_cause, ...metrics }) => ({
        ...metrics,
        ...Object.fromEntries(causes.map(({ key }, index) => [`${key}_s`, by_cause[index]])),
      })),
    caption:
      `${shown.length} of ${counted(run.operator_count, "operator")}, each summed over the layers. ` +
      "A second on half of all PEs counts as half a second.",
  }));
}

/** On-chip memory, and as one the other tiers that the run has used. */
function levelsOf({ machine, results, bytes_by_tier: moved, sram_bytes: sramBytes }) {
  const [sram, ...tiers] = machine.memories;
  const used = tiers.filter(({ name }) => moved[name] > 0);
  return [
    {
      name: sram.name,
      bandwidth: sram.bytes_per_s,
      colour: blue,
      shape: "circle",
      key: "sram_bytes",
      bytes: sramBytes,
    },
    {
      name: used.map(({ name }) => name).join(" + "),
      bandwidth: sum(used.map(({ bytes_per_s }) => bytes_per_s)),
      colour: orange,
      shape: "square",
      key: "off_chip_bytes",
      bytes: results.off_chip_bytes,
    },
  ].filter(({ bandwidth, bytes }) => bandwidth > 0 && bytes > 0);
}

/** Of points that crowd together, only the costliest gets its name, and none beside a place that is `taken`. */
function nameCostliest(points, taken) {
  const named = [];
  const isNear = (a, b) => Math.hypot(Math.log(a.x / b.x) / 2, Math.log(a.y / b.y)) < 0.6;
  for (const point of points) {
    if (named.length === mostLabels || [...taken, ...named].some((other) => isNear(point, other))) continue;
    point.label = point.name;
    named.push(point);
  }
}

export function rooflineFigure(run) {
  const { results, machine } = run;
  const memories = levelsOf(run);
  if (!(run.executed_flops > 0) || memories.length === 0) return null;
  const peaks = machine.peak_flops_per_s;
  const peak = peaks[results.workload.precision] ?? most(Object.values(peaks));
  const operators = run.operators.filter(({ executed_flops: flops, time_s }) => flops > 0 && time_s > 0);
  const pointOf = (name, memory, { executed_flops: flops, time_s }, bytes) => {
    const [x, y] = [flops / bytes, flops / time_s / results.chips];
    const tip = `${name}\n${quantity(x, "FLOP/B")} of ${memory.name}\n${quantity(y, "FLOP/s")}, ${percent(y / peak)} of peak`;
    return { name, memory: memory.name, x, y, tip };
  };
  const series = memories.flatMap((memory) => [
    {
      colour: memory.colour,
      shape: memory.shape,
      opacity: 0.8,
      points: operators
        .filter((operator) => operator[memory.key] > 0)
        .map((operator) => pointOf(operator.name, memory, operator, operator[memory.key])),
    },
    {
      colour: memory.colour,
      shape: "diamond",
      size: 150,
      outline: ink,
      points: [
        pointOf(
          "Whole run",
          memory,
          { executed_flops: run.executed_flops, time_s: results.time_s },
          memory.bytes,
        ),
      ],
    },
  ]);
  const [ofOperators, ofRun] = [0, 1].map((own) =>
    series.filter((each, index) => index % 2 === own).map(({ points }) => points),
  );
  nameCostliest(ofOperators.findLast((points) => points.length > 0) ?? [], ofRun.flat());
  const legend = [
    { name: "Operator", colour: ink, shape: "circle" },
    { name: "Whole run", colour: ink, shape: "diamond" },
  ];
  return figure(run.titled("Roofline"), () => ({
    spec: rooflineChart({ peak, memories, series, legend }),
    rows: () =>
      series
        .flatMap(({ points }) => points)
        .map(({ name, memory, x, y }) => ({ name, memory, flops_per_byte: x, flops_per_s_per_chip: y })),
    caption:
      "A point has the colour of the memory whose bytes it counts. An operator's rate is that of a chip full of its PEs, " +
      "while it runs. " +
      (run.knows_executed
        ? "The FLOPs are those executed: recomputation counts, and masked scores and skipped zeros do not."
        : "This trace has only the model's FLOPs, with masked scores, so attention may lie above its roof."),
  }));
}
