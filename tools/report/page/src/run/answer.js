import { barChart, spansDecades } from "../charts/bars.js";
import { blue, grey } from "../charts/theme.js";
import { element, grid, note, section, table } from "../dom.js";
import { figure } from "../figure.js";
import { axisOf, metricText, joined, number, percent, quantity } from "../format.js";
import { speedup } from "../speedup.js";

const headlineKeys = [
  ...["tokens_per_s", "tokens_per_s_per_user", "ttft_s", "mean_latency_s", "flops_per_s"],
  ...["allocation_ratio", "load_balance", "power_w", "energy_per_token_j", "area_m2", "cost_usd"],
];

const sizeKeys = [
  ...["batch", "seq_len", "output_len", "m", "k", "n", "tile", "iterations", "encoding"],
  ...["collective", "pattern", "bytes", "load"],
];

const machineOf = ({ system, chips }) => `${number(chips)} × ${system}`;
const workOf = ({ model, workload }) => joined(" ", [model, workload.kind]);
const causeName = (key) => ({ noc: "the NoC", network: "the network", host: "the host" })[key] ?? key;
const errorOf = ({ expected_error: error }) => (error == null ? "(error unknown)" : `± ${percent(error)}`);

function settingsOf({ software, workload, mapping }) {
  const given = (values, keys) =>
    keys.map((key) => `${key} ${typeof values[key] === "number" ? number(values[key]) : values[key]}`);
  return joined(" · ", [
    ...given(
      workload,
      sizeKeys.filter((key) => key in workload),
    ),
    workload.precision,
    software && `software ${software}`,
    mapping.strategy && `strategy ${mapping.strategy}`,
    ...given(
      mapping,
      ["dp", "tp", "pp", "ep", "replicas"].filter((key) => mapping[key] > 1),
    ),
  ]);
}

function evidenceOf({ expected_error: error, evidence, outside_validation: outside = [], notes = [] }) {
  const mostNamed = 6;
  const named =
    outside.slice(0, mostNamed).join(", ") +
    (outside.length > mostNamed ? ` and ${outside.length - mostNamed} more` : "");
  return joined(" ", [
    error == null
      ? `The error is unknown: ${evidence.replace(/^none: /, "")}.`
      : `The error to expect is ${evidence}.`,
    outside.length > 0 && `Outside what was validated: ${named}.`,
    ...notes,
  ]);
}

function boundsFigure({ results }) {
  const keys = ["time_s", "bound_time_s", "hardware_bound_s"].filter((key) => key in results);
  const only = (wanted) => keys.map((key) => ((key === "time_s") === wanted ? results[key] : null));
  return figure("Time and its bounds", () => ({
    spec: barChart({
      categories: keys.map((key) => (key === "time_s" ? "Simulated" : axisOf(key).title)),
      series: [
        { colour: blue, values: only(true), errors: [results.expected_error] },
        { colour: grey, values: only(false) },
      ],
      axis: axisOf("time_s"),
      width: 290,
    }),
    rows: () => [Object.fromEntries([...keys, "expected_error"].map((key) => [key, results[key]]))],
    caption: "No run can beat a bound: they come from the datasheet alone.",
  }));
}

/** What one run comes to. */
export function answer(run, causesFigure) {
  const { results } = run;
  const tile = (key) =>
    element(
      "div",
      {},
      element("dt", {}, axisOf(key).title),
      element("dd", {}, metricText(key, results[key])),
    );
  return [
    element("h1", {}, `${workOf(results)} on ${machineOf(results)}`),
    note(settingsOf(results)),
    element(
      "p",
      { className: "answer" },
      element("strong", {}, quantity(results.time_s, "s")),
      ` ${errorOf(results)}, limited by ${causeName(results.bottleneck)}`,
    ),
    Object.assign(note(evidenceOf(results)), { title: results.outside_validation?.join(", ") ?? "" }),
    element("dl", {}, headlineKeys.filter((key) => key in results).map(tile)),
    section("Time", grid(boundsFigure(run), causesFigure)),
  ];
}

function barsOf(title, runs, key, axis, valueOf, options = {}) {
  const values = runs.map(({ results }) => valueOf(results));
  const errors = runs.map(({ results }) => (options.withErrors ? results.expected_error : null));
  return figure(title, () => ({
    spec: barChart({
      categories: runs.map(({ label }) => label),
      series: [{ colour: blue, values, errors }],
      axis: { ...axis, log: spansDecades(values) },
      reference: options.reference,
      width: 330,
    }),
    rows: () =>
      runs.map(({ label }, index) => ({ trace: label, [key]: values[index], expected_error: errors[index] })),
    caption: options.withErrors ? "Whiskers give the error to expect, where it is known." : "",
  }));
}

/** Several runs in one table, and as bars. */
export function comparison(runs, baseline, causesFigure) {
  const line = (title, textOf) => [title, ...runs.map(({ results }) => textOf(results))];
  const anyHas = (key) => runs.some(({ results }) => key in results);
  const bars = (key, options) =>
    anyHas(key) && barsOf(axisOf(key).title, runs, key, axisOf(key), (results) => results[key], options);
  const base = runs.find(({ label }) => label === baseline);
  const speedups = () =>
    barsOf(
      "Speed-up",
      runs,
      "speedup",
      { title: `Speed-up over ${baseline}`, unit: "×" },
      (results) => speedup(results, base.results),
      { reference: 1 },
    );
  return [
    element("h1", {}, `${runs.length} runs side by side`),
    table(
      ["", ...runs.map(({ label }) => label)],
      [
        line("Time", (results) =>
          element("strong", {}, `${quantity(results.time_s, "s")} ${errorOf(results)}`),
        ),
        line("Limited by", (results) => causeName(results.bottleneck)),
        line("System", machineOf),
        line("Workload", workOf),
        line("Settings", settingsOf),
        ...headlineKeys
          .filter(anyHas)
          .map((key) => line(axisOf(key).title, (results) => metricText(key, results[key]))),
        line("Evidence", (results) => element("small", {}, evidenceOf(results))),
      ],
    ),
    section(
      "Comparison",
      grid(
        bars("time_s", { withErrors: true }),
        causesFigure,
        base && speedups(),
        bars("energy_per_token_j"),
      ),
    ),
  ];
}
