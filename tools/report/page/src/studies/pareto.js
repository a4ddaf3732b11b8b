import { suitsLog } from "../charts/axis.js";
import { grey, ink, styleOf } from "../charts/theme.js";
import { xyChart } from "../charts/xy.js";
import { figure } from "../figure.js";
import { axisOf, metricText } from "../format.js";
import { groups } from "../lists.js";
import { metricMenu } from "./curves.js";
import { cases, labelOf } from "./dimensions.js";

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

/** Each step runs level to the next point's x before it takes that point's y. */
const stairs = (front, x, y) =>
  front.flatMap((row, index) =>
    [front[Math.max(index - 1, 0)], row].map((level) => ({ x: row[x], y: level[y] })),
  );

/** The study's goals, and then the usual trade-offs among the metrics that vary. */
function firstGoals({ about, metrics, ran }) {
  const varies = (key) =>
    metrics.includes(key) &&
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
    metrics[0],
    ...metrics.filter(varies),
    ...metrics,
  ];
  return [...new Set(keys.filter((key) => metrics.includes(key)))];
}

export function paretoFigure(sweep) {
  const { about, ran, metrics, dimensions, label } = sweep;
  const isMaximised = (key) =>
    (about.pareto.find((goal) => goal.key === key)?.goal ??
      (/_per_s|^allocation|^load_balance/.test(key) ? "max" : "min")) === "max";
  // What is paid goes across, and what is gained up.
  const [across, up] = firstGoals(sweep)
    .slice(0, 2)
    .sort((a, b) => isMaximised(a) - isMaximised(b))
    .map((key, index) => metricMenu(["Across", "Up"][index], metrics, key));
  const scoreOf = (key) => (isMaximised(key) ? (row) => -row[key] : (row) => row[key]);

  const within = about.pareto_within ?? [];

  function build() {
    const [x, y] = [across.value, up.value];
    const rows = ran.filter((row) => row[x] != null && row[y] != null);
    const rivals = groups(rows, (row) => JSON.stringify(within.map((key) => row[key])));
    const fronts = rivals.map(([, own]) => frontOf(own, scoreOf(x), scoreOf(y)));
    const front = fronts.flat();
    const onFront = new Set(front);
    const pointOf = (row) => ({
      x: row[x],
      y: row[y],
      tip: `${label(row)}\n${metricText(x, row[x])}\n${metricText(y, row[y])}`,
      label:
        (rows.length <= mostLabels / 2 || (onFront.has(row) && front.length <= mostLabels)) &&
        (labelOf(row, dimensions) || label(row)),
    });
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
    const corner = `${isMaximised(y) ? "top" : "bottom"} ${isMaximised(x) ? "right" : "left"}`;
    const line = {
      name: "Pareto front",
      colour: grey,
      line: true,
      marks: false,
      dash: [4, 3],
    };
    const named = byCase.filter(({ group }) => group).map((each) => ({ ...each, name: each.group }));
    const legend = [
      ...(front.length > fronts.length ? [{ ...line, shape: "stroke" }] : []),
      ...(named.length < rows.length ? named : []),
    ];
    return {
      spec: xyChart({
        x: axis(x),
        y: axis(y),
        series: [...fronts.map((own) => ({ ...line, points: stairs(own, x, y) })), ...byCase],
        legend,
      }),
      rows: () =>
        rows.map((row) => ({
          point: label(row),
          [x]: row[x],
          [y]: row[y],
          on_front: Number(onFront.has(row)),
        })),
      caption:
        `The ${corner} is best. Pale points are beaten by another` +
        (within.length > 0 ? ` of the same ${within.join(" and ")}` : "") +
        (about.pareto.length > 2 ? `, in all ${about.pareto.length} goals of the study too.` : "."),
    };
  }
  return up && figure("Pareto front", build, { controls: [across, up] });
}
