import { causeShares } from "../charts/causes.js";
import { causes } from "../charts/theme.js";
import { element, collapsed, grid, note, section } from "../dom.js";
import { figure } from "../figure.js";
import { axisOf, counted, metricText, isNamedMetric, number } from "../format.js";
import { groups } from "../lists.js";
import { curveFigures } from "./curves.js";
import { cases, dimensionsOf, labelOf } from "./dimensions.js";
import { paretoFigure } from "./pareto.js";
import { speedupFigure } from "./speedups.js";
import { listing, rowsOf } from "./table.js";

const mostBars = 40;

/** The results that the rows have, with the one that a reader would look at first in front. */
function metricsOf({ columns, about }, rows) {
  const goals = about.pareto.map(({ key }) => key);
  const has = (key) => rows.some((row) => typeof row[key] === "number");
  const keys = columns
    .map(([name]) => name)
    .filter((key) => (isNamedMetric(key) || goals.includes(key)) && has(key));
  const first = rows.every((row) => row.tokens_per_s > 0) ? "tokens_per_s" : "time_s";
  return keys.toSorted((a, b) => (b === first) - (a === first));
}

function causesFigure({ ran, label }) {
  const keys = causes.map(({ key }) => `time_by_cause.${key}`);
  return figure("Time by cause", () => ({
    spec: causeShares(
      ran.map(label),
      ran.map((row) => keys.map((key) => row[key] ?? 0)),
    ),
    rows: () =>
      ran.map((row) => ({ point: label(row), ...Object.fromEntries(keys.map((key) => [key, row[key]])) })),
  }));
}

export function sweepSections(file, baseline) {
  const { about } = file;
  const rows = rowsOf(file);
  const ran = rows.filter(({ status }) => status === "ok");
  const dimensions = dimensionsOf(about, rows);
  const metrics = metricsOf(file, ran);
  const label = (row) => labelOf(row, [cases, ...dimensions]) || `point ${row.point}`;
  const sweep = { about, rows, ran, dimensions, metrics, label };

  const outcomes = groups(rows, ({ status }) => status).map(
    ([status, own]) => `${number(own.length)} ${String(status).replaceAll("_", " ")}`,
  );
  const charts = () => [
    section("Curves", grid(curveFigures(sweep))),
    section(
      "Comparison",
      grid(
        about.cases.includes(baseline) && speedupFigure(sweep, baseline),
        ran.length > 1 && paretoFigure(sweep),
        ran.length <= mostBars && causesFigure(sweep),
      ),
    ),
  ];
  const listed = [...new Set([metrics[0], "time_s", ...about.pareto.map(({ key }) => key)])].filter(Boolean);
  return [
    element("h1", {}, `Sweep: ${file.label}`),
    note(`${counted(rows.length, "point")}: ${outcomes.join(", ")}.`),
    ...(ran.length > 0 ? charts() : []),
    section(
      "Points",
      listing("All points", rows, [
        ["Point", label],
        ...listed.map((key) => [axisOf(key).title, (row) => metricText(key, row[key])]),
        ["Expected error", (row) => metricText("expected_error", row.expected_error)],
        ["Limited by", (row) => row.bottleneck ?? row.reason],
      ]),
      about.study && collapsed("The study", element("pre", {}, about.study)),
    ),
  ];
}
