import { suitsLog } from "../charts/axis.js";
import { barChart } from "../charts/bars.js";
import { rooflineChart } from "../charts/roofline.js";
import { grey, styleOf } from "../charts/theme.js";
import { xyChart } from "../charts/xy.js";
import { element, grid, note, section } from "../dom.js";
import { figure } from "../figure.js";
import { axisOf, metricText, joined, number, quantity } from "../format.js";
import { distinct } from "../lists.js";
import { listing, rowsOf } from "./table.js";

const seriesTitles = new Map([
  ["layers", "Layers"],
  ["hidden", "Hidden size"],
  ["dp", "Data-parallel ways"],
  ["tp", "Tensor-parallel ways"],
  ["pp", "Pipeline stages"],
  ["replicas", "Replicas on a chip"],
  ["batch", "Batch size"],
]);

const ranOf = ({ rows }, series) => rows.filter((row) => row.series === series && row.status === "ok");

/** What a bench draws of a row: [name, valueOf] for each curve. */
const measures = {
  key: (key) => () => [["", (row) => row[key]]],
  allocation: ({ rows }) => {
    const keys = Object.keys(rows[0]).filter((key) => key.startsWith("allocation_by_unit."));
    return keys.map((key) => [keys.length > 1 ? key.split(".")[1] : "", (row) => row[key]]);
  },
  memory: ({ about }) =>
    about.memories.map(({ name, capacity_bytes: capacity }) => [
      name,
      (row) => row[`peak_memory_bytes.${name}`] / capacity || null,
    ]),
};

/** One series of every bench. Colours tell the benches apart, and dashes the curves of one bench. */
function seriesFigure(benches, series, y, measure, { ideal = false } = {}) {
  const across = seriesTitles.get(series);
  const curves = benches.flatMap((bench, index) =>
    measure(bench)
      .map(([part, valueOf]) => {
        const name = joined(" ", [benches.length > 1 && bench.name, part]);
        const pointOf = (row) => ({
          x: row.x,
          y: valueOf(row),
          tip: `${name}\n${across}: ${row.x}\n${quantity(valueOf(row), y.unit)}`.trim(),
        });
        return {
          name,
          line: true,
          points: ranOf(bench, series)
            .map(pointOf)
            .filter((point) => point.y != null),
        };
      })
      .filter(({ points }) => points.length > 0)
      .map((curve, own) => ({
        ...curve,
        ...styleOf(benches.length > 1 ? index : own),
        ...(own > 0 && { dash: [5, 3], shape: styleOf(index + own).shape }),
      })),
  );
  if (!curves.some(({ points }) => points.length > 1)) return null;
  const all = curves.flatMap(({ points }) => points);
  const linear = ({ points }) => ({
    colour: grey,
    line: true,
    marks: false,
    dash: [2, 3],
    points: points.map(({ x }) => ({ x, y: x / points[0].x })),
  });
  const guides = ideal ? curves.map(linear) : [];
  if (ideal) guides[0].name = "Linear";
  const refusals = benches.flatMap(({ rows, name }) =>
    rows
      .filter((row) => row.series === series && row.status !== "ok")
      .slice(0, 1)
      .map((row) => number(row.x) + (benches.length > 1 ? ` on ${name}` : "")),
  );
  const spansMuch = benches.length > 1 && y.unit !== "%" && suitsLog(all.map((point) => point.y));
  return figure(`${y.title} by ${across.toLowerCase()}`, () => ({
    spec: xyChart({
      x: { title: across, log: ideal || suitsLog(all.map(({ x }) => x)), zero: false },
      y: { ...y, log: ideal || spansMuch },
      series: [...guides, ...curves],
      height: 190,
    }),
    rows: () =>
      curves.flatMap(({ name, points }) =>
        points.map((point) => ({ curve: name, [series]: point.x, [y.column]: point.y })),
      ),
    caption: refusals.length > 0 ? `The first that does not run: ${refusals.join(", ")}.` : "",
  }));
}

function rooflineFigure(bench) {
  const { about } = bench;
  const memory = about.memories.find(({ name }) => name === about.roofline_memory);
  const series = ["layers", "hidden"].map((own, index) => ({
    ...styleOf(index),
    name: `By ${seriesTitles.get(own).toLowerCase()}`,
    points: ranOf(bench, own).map((row) => {
      const y = row.share_of_peak * about.peak_flops_per_s;
      return {
        x: row.arithmetic_intensity,
        y,
        tip: `${seriesTitles.get(own)}: ${row.x}\n${quantity(y, "FLOP/s")}`,
        series: own,
        size: row.x,
      };
    }),
  }));
  return figure(`Roofline: ${bench.name}`, () => ({
    spec: rooflineChart({
      peak: about.peak_flops_per_s,
      memories: [{ name: memory.name, bandwidth: memory.bytes_per_s, colour: grey }],
      series,
      legend: series,
    }),
    rows: () =>
      series
        .flatMap(({ points }) => points)
        .map(({ series: own, size, x, y }) => ({
          series: own,
          x: size,
          arithmetic_intensity: x,
          flops_per_s_per_chip: y,
        })),
    caption:
      "The slope is that of the memory that holds the weights. Rates leave out masked scores and skipped zeros.",
  }));
}

function precisionFigure(benches) {
  const formats = distinct(benches.flatMap((bench) => ranOf(bench, "precision").map(({ label }) => label)));
  const series = benches.map((bench) => ({
    name: benches.length > 1 ? bench.name : "",
    values: formats.map((format) => ranOf(bench, "precision").find(({ label }) => label === format)?.speedup),
  }));
  return (
    formats.length > 0 &&
    figure("Speed-up by precision", () => ({
      spec: barChart({
        categories: formats,
        series,
        grouped: true,
        reference: 1,
        axis: { title: "Speed-up over the default format", unit: "×" },
      }),
      rows: () =>
        benches.flatMap((bench) =>
          ranOf(bench, "precision").map((row) => ({
            system: bench.name,
            format: row.label,
            speedup: row.speedup,
          })),
        ),
    }))
  );
}

const summaryOf = ({ about: { chips, system, strategy, model, layers, hidden, workload } }) =>
  `${chips} × ${system} under strategy ${strategy}: ${workload.kind} of ${model} in ${workload.precision}, batch ` +
  `${number(workload.batch)}, length ${number(workload.seq_len)}; ${layers} layers of width ${number(hidden)}.`;

export function benchSections(files) {
  const isOnly = (file) => files.filter(({ about }) => about.system === file.about.system).length === 1;
  const benches = files.map((file) => ({
    ...file,
    rows: rowsOf(file),
    name: isOnly(file) ? file.about.system : file.label,
  }));
  const of = (column) => ({ ...axisOf(column), column });
  const bySize = (y, measure = measures.key(y.column)) =>
    ["layers", "hidden"].map((series) => seriesFigure(benches, series, y, measure));
  const speedup = { title: "Speed-up", unit: "×", column: "speedup" };
  const advice = (bench) => [
    benches.length > 1 && element("h3", {}, bench.name),
    element(
      "ul",
      {},
      bench.about.advice.map((text) => element("li", {}, text)),
    ),
  ];
  const points = (bench) =>
    listing(`All runs of ${bench.name}`, bench.rows, [
      ["Series", (row) => `${row.series} ${row.label}`],
      ...["chips", "tokens_per_s", "flops_per_s", "allocation_ratio"].map((key) => [
        axisOf(key).title,
        (row) => metricText(key, row[key]),
      ]),
      ["Limited by", (row) => row.bottleneck ?? row.reason],
    ]);
  return [
    element("h1", {}, `Bench: ${benches.map(({ name }) => name).join(", ")}`),
    ...benches.map((bench) => note(summaryOf(bench))),
    section(
      "Tier 1: the size of the model",
      grid(
        bySize(of("allocation_ratio"), measures.allocation),
        bySize({ ...of("load_balance"), isShare: true }),
        bySize(of("flops_per_s")),
        bySize({ title: "Memory in use", unit: "%", column: "share_of_capacity" }, measures.memory),
        benches.map(rooflineFigure),
      ),
    ),
    section(
      "Tier 2: scaling and deployment",
      grid(
        ["dp", "tp", "pp", "replicas"].map((series) =>
          seriesFigure(benches, series, speedup, measures.key("speedup"), { ideal: true }),
        ),
        seriesFigure(benches, "batch", of("tokens_per_s"), measures.key("tokens_per_s")),
        precisionFigure(benches),
      ),
    ),
    section("Advice", benches.map(advice), benches.map(points)),
  ];
}
