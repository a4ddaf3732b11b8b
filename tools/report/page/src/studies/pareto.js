import { suitsLog } from "../charts/axis.js";
import { grey, ink, styleOf } from "../charts/theme.js";
import { xyChart } from "../charts/xy.js";
import { figure } from "../figure.js";
import { axisOf, figureText } from "../format.js";
import { groups } from "../lists.js";
import { figureMenu } from "./curves.js";
import { cases } from "./dimensions.js";

const mostLabels = 12;

/** The rows that no other beats in one score without losing in the other. Lower scores are better. */
function frontOf(rows, first, second) {
  const front = [];
  for (const row of rows.toSorted((a, b) => first(a) - first(b) || second(a) - second(b))) {
    const last = front.at(-1);
    if (!last || second(row) < second(last) || (first(row) === first(last) && second(row) === second(last)))
      front.push(row);
  }
  return front;
}

/** The study's goals, and then the usual trade-offs among the figures that vary. */
function firstGoals({ about, figures, ran }) {
  const varies = (key) =>
    figures.includes(key) &&
    ran.every((row) => row[key] != null) &&
    ran.some((row) => row[key] !== ran[0][key]);
  const price = [
    "cost_usd",
    "chips",
    "energy_per_token_j",
    "power_w",
    "tokens_per_s_per_user",
    "time_s",
  ].find(varies);
  const keys = [
    ...about.pareto.map(({ key }) => key),
    price,
    figures[0],
    ...figures.filter(varies),
    ...figures,
  ];
  return [...new Set(keys.filter((key) => figures.includes(key)))];
}

export function paretoFigure(sweep) {
  const { about, ran, figures, label } = sweep;
  const [across, up] = firstGoals(sweep)
    .slice(0, 2)
    .map((key, index) => figureMenu(["Across", "Up"][index], figures, key));
  const isMaximised = (key) =>
    (about.pareto.find((goal) => goal.key === key)?.goal ??
      (/_per_s|^allocation|^load_balance/.test(key) ? "max" : "min")) === "max";
  const scoreOf = (key) => (isMaximised(key) ? (row) => -row[key] : (row) => row[key]);

  function build() {
    const [x, y] = [across.value, up.value];
    const rows = ran.filter((row) => row[x] != null && row[y] != null);
    const front = frontOf(rows, scoreOf(x), scoreOf(y));
    const onFront = new Set(front);
    const pointOf = (row) => ({
      x: row[x],
      y: row[y],
      tip: `${label(row)}\n${figureText(x, row[x])}\n${figureText(y, row[y])}`,
      label: (rows.length <= mostLabels || (onFront.has(row) && front.length <= mostLabels)) && label(row),
    });
    // Each step runs level to the next point's x before it takes that point's y.
    const steps = front.flatMap((row, index) => [
      { x: row[x], y: front[Math.max(index - 1, 0)][y] },
      { x: row[x], y: row[y] },
    ]);
    const isGood = (row) => onFront.has(row) || (about.pareto.length > 2 && row.pareto);
    const byCase = groups(rows, cases.labelOf).flatMap(([name, own], index) => [
      {
        ...styleOf(index),
        opacity: 0.35,
        size: rows.length > 500 ? 16 : 52,
        points: own.filter((row) => !isGood(row)).map(pointOf),
      },
      { ...styleOf(index), size: 90, outline: ink, points: own.filter(isGood).map(pointOf), group: name },
    ]);
    const axis = (key) => ({ ...axisOf(key), zero: false, log: suitsLog(rows.map((row) => row[key])) });
    const way = (key) => `${isMaximised(key) ? "higher" : "lower"} ${axisOf(key).title.toLowerCase()}`;
    const line = {
      name: "Pareto front",
      colour: grey,
      line: true,
      marks: false,
      dash: [4, 3],
      points: steps,
    };
    const named = byCase.filter(({ group }) => group).map((each) => ({ ...each, name: each.group }));
    const legend = [
      ...(front.length > 1 ? [{ ...line, shape: "stroke" }] : []),
      ...(named.length < rows.length ? named : []),
    ];
    return {
      spec: xyChart({ x: axis(x), y: axis(y), series: [line, ...byCase], legend }),
      rows: () =>
        rows.map((row) => ({
          point: label(row),
          [x]: row[x],
          [y]: row[y],
          on_front: Number(onFront.has(row)),
        })),
      caption:
        `Better is ${way(x)} and ${way(y)}. Pale points are beaten by another` +
        (about.pareto.length > 2 ? `, in all ${about.pareto.length} goals of the study too.` : "."),
    };
  }
  return up && figure("Pareto front", build, { controls: [across, up] });
}
