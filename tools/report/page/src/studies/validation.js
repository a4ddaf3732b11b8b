import { axisPart } from "../charts/axis.js";
import { compose, grey, ink, layer, legendOf, styleOf } from "../charts/theme.js";
import { xyChart } from "../charts/xy.js";
import { element, grid, menu, note, section, table } from "../dom.js";
import { figure } from "../figure.js";
import { axisOf, counted, metricText, joined, number, percent } from "../format.js";
import { distinct, groups, least, most } from "../lists.js";
import { listing, rowsOf } from "./table.js";

const signed = (error) => (error == null ? "" : (error > 0 ? "+" : "") + percent(error));
const tipOf = (row) =>
  `${row.id}\nMeasured: ${metricText(row.metric, row.measured)}\nSimulated: ${metricText(row.metric, row.simulated)} (${signed(row.error)})`;
const csvColumns = ["id", "group", "grade", "metric", "measured", "simulated", "error"];
const csvRows = (rows) => () =>
  rows.map((row) => Object.fromEntries(csvColumns.map((key) => [key, row[key]])));

/** The rows by grade, each grade in the same style on every chart. */
const byGrade = (rows, grades) =>
  grades
    .map((grade, index) => ({
      ...styleOf(index),
      name: grade && `Grade ${grade}`,
      rows: rows.filter((row) => row.grade === grade),
    }))
    .filter((each) => each.rows.length > 0);

function metricFigure(metric, rows, { grades, tolerance }) {
  const values = rows.flatMap(({ measured, simulated }) => [measured, simulated]);
  const domain = [least(values) / 1.5, most(values) * 1.5];
  const { title, unit } = axisOf(metric);
  const axis = (which) => ({ title: `${which} ${title.toLowerCase()}`, unit, log: true, domain });
  const diagonal = (factor, style) => ({
    line: true,
    marks: false,
    guide: true,
    thin: true,
    colour: grey,
    points: domain.map((x) => ({ x, y: x * factor })),
    ...style,
  });
  const series = [
    diagonal(1, { name: "Equal", colour: ink }),
    diagonal(1 + tolerance, { name: `± ${percent(tolerance)}`, dash: [3, 3] }),
    diagonal(1 - tolerance, { dash: [3, 3] }),
    ...byGrade(rows, grades).map((each) => ({
      ...each,
      size: 36,
      opacity: 0.85,
      points: each.rows.map((row) => ({ x: row.measured, y: row.simulated, tip: tipOf(row) })),
    })),
  ];
  return figure(title, () => ({
    spec: xyChart({ x: axis("Measured"), y: axis("Simulated"), series, width: 360, height: 300 }),
    rows: csvRows(rows),
    caption: `${counted(rows.length, "row")}.`,
  }));
}

function groupsChart(rows, { grades, tolerance }) {
  const names = distinct(rows.map(({ group }) => group ?? ""));
  const [width, height] = [900, Math.max(18 * names.length, 60)];
  const ratioOf = (row) => row.simulated / row.measured;
  const series = byGrade(rows, grades);
  const points = series.flatMap(({ colour, shape, rows: own }) =>
    own.map((row) => ({
      x: ratioOf(row),
      y: names.indexOf(row.group ?? ""),
      fill: colour,
      shape,
      tooltip: tipOf(row),
    })),
  );
  const across = { y: -0.5, y2: names.length - 0.5 };
  const band = { name: `Within ${percent(tolerance)}`, colour: "#e3e3e3" };
  const [low, high] = [Math.max(1 - tolerance, 0.01), 1 + tolerance];
  return compose(
    width,
    height,
    axisPart(
      "x",
      { title: "Simulated / measured", unit: "×", log: true },
      [...rows.map(ratioOf), low, high],
      width,
    ),
    axisPart("y", { categories: names, down: true, grid: true }, [], height),
    legendOf([...series.filter(({ name }) => name), band], width),
    layer("band", "rect", [{ x: low, x2: high, ...across }], { fill: band.colour }),
    layer("equal", "rule", [{ x: 1, ...across }], { stroke: ink }),
    layer("points", "symbol", points, { size: 56, opacity: 0.8, stroke: "white", strokeWidth: 0.5 }),
  );
}

function groupsFigure(rows, style) {
  const firsts = style.grades.map((grade, index) => style.grades.slice(0, index + 1)).reverse();
  const choice = menu(
    "Grades",
    firsts.map((grades) => [grades, grades.map((grade) => grade ?? "none").join(", ")]),
  );
  function build() {
    const chosen = rows.filter(({ grade }) => choice.value.includes(grade));
    return { spec: groupsChart(chosen, style), rows: csvRows(chosen) };
  }
  return figure("Error by group", build, { controls: [choice], wide: true });
}

function spreadFigure(rows, { grades }) {
  const series = byGrade(rows, grades).map((each) => {
    const errors = each.rows.map(({ error }) => Math.max(Math.abs(error), 1e-3)).sort((a, b) => a - b);
    const points = errors.flatMap((x, index) =>
      [index, index + 1].map((count) => ({ x, y: count / errors.length })),
    );
    return {
      ...each,
      line: true,
      marks: false,
      dash: [null, [6, 2], [2, 2]][grades.indexOf(each.rows[0].grade) % 3],
      points,
    };
  });
  return figure("Spread of the errors", () => ({
    spec: xyChart({
      x: { title: "Absolute error", unit: "%", log: true },
      y: { title: "Rows within it", unit: "%" },
      series,
      width: 360,
      height: 300,
    }),
    rows: csvRows(rows),
    caption: "Errors below 0.1% are drawn at 0.1%.",
  }));
}

const summary = (key, heading, lines = []) =>
  lines.length > 0 &&
  table(
    [heading, "Rows", "Mean error", "9 in 10 within", "Worst"],
    lines.map((line) => [
      line[key],
      number(line.rows),
      ...[line.mean_error, line.p90_error, line.worst_error].map((error) =>
        error == null ? "" : percent(error),
      ),
    ]),
  );

export function validationSections(file) {
  const { about } = file;
  const rows = rowsOf(file);
  const compared = rows.filter(({ measured, simulated }) => measured > 0 && simulated > 0);
  const style = {
    grades: distinct(compared.map(({ grade }) => grade)).sort(),
    tolerance: about.tolerance ?? 0.1,
  };
  const verdicts = groups(rows, ({ verdict }) => verdict).map(
    ([verdict, own]) => `${String(verdict).replaceAll("_", " ")} ${number(own.length)}`,
  );
  const metrics = groups(compared, ({ metric }) => metric).sort(([, a], [, b]) => b.length - a.length);
  return [
    element("h1", {}, `Validation: ${file.label}`),
    note(`${counted(rows.length, "row")}. Verdicts: ${verdicts.join(", ")}.`),
    summary("grade", "Grade", about.grades),
    compared.length > 0 &&
      section(
        "Simulated against measured",
        grid(
          groupsFigure(compared, style),
          spreadFigure(compared, style),
          metrics.map((each) => metricFigure(...each, style)),
        ),
      ),
    section(
      "Rows",
      summary("group", "Group", about.groups),
      listing("All rows", rows, [
        ["Row", (row) => row.id],
        ["Measured", (row) => metricText(row.metric, row.measured)],
        ["Simulated", (row) => metricText(row.metric, row.simulated)],
        ["Error", (row) => signed(row.error)],
        ["Verdict", (row) => joined(": ", [row.verdict, row.reason])],
        ["Source", (row) => row.source],
      ]),
    ),
  ];
}
