import { suitsLog } from "../charts/axis.js";
import { barChart, spansDecades } from "../charts/bars.js";
import { blue } from "../charts/theme.js";
import { xyChart } from "../charts/xy.js";
import { menu } from "../dom.js";
import { figure } from "../figure.js";
import { axisOf, metricText, joined } from "../format.js";
import { distinct, groups, least, most } from "../lists.js";
import { cases, labelOf, titleOf } from "./dimensions.js";

const mostCurves = 8;
const mostMarkedOnALine = 40;

export const metricMenu = (label, keys, first) =>
  menu(
    label,
    keys.map((key) => [key, axisOf(key).title]),
    first,
  );

/** A menu for each dimension, which fixes its value or gives each value a curve, while the curves are few. */
function pinsOf(dimensions, rows) {
  let curves = 1;
  return dimensions.map((dimension) => {
    const values = distinct(rows.map(dimension.labelOf)).filter(Boolean);
    const isFree = curves * values.length <= mostCurves;
    if (isFree) curves *= Math.max(values.length, 1);
    const choices =
      values.length > 1 ? [[null, "all"], ...values.map((value) => [value, value])] : [[null, "all"]];
    const control = menu(dimension.name, choices, isFree ? null : values[0]);
    const allows = (row) => control.value == null || [control.value, ""].includes(dimension.labelOf(row));
    return { dimension, control, allows };
  });
}

/** Sizes that were typed in KiB or GiB are shown in those. */
function unitOf({ key, column, unit }, rows) {
  const typed = distinct(rows.map((row) => String(row[key]).match(/[KMGT]iB(\/s)?$/)?.[0]).filter(Boolean));
  if (!column || typed.length === 0) return { unit, size: 1 };
  return { unit: typed[0], size: 1024 ** ("KMGT".indexOf(typed[0][0]) + 1) };
}

/** A result against one axis. A case that does not sweep the axis is a level line. */
function curveFigure({ ran, dimensions, metrics, label }, dimension, axis, first) {
  const others = [cases, ...dimensions.filter((other) => other !== dimension && !other.isRandom)];
  const pins = pinsOf(others, ran);
  const result = metricMenu("Show", metrics, first);
  const scale = menu("Scale", [
    [null, "automatic"],
    [false, "linear"],
    [true, "logarithmic"],
  ]);
  const scatters = dimensions.some((each) => each !== dimension && each.isRandom);
  const categories = axis.column
    ? null
    : distinct(ran.map((row) => row[axis.key])).filter((value) => value != null);
  const { unit, size } = unitOf(axis, ran);
  const placeOf = (row) =>
    row[axis.key] == null ? null : (categories?.indexOf(row[axis.key]) ?? row[axis.column] / size);

  function build() {
    const key = result.value;
    const rows = ran.filter((row) => row[key] != null && pins.every(({ allows }) => allows(row)));
    const free = pins.filter(({ control }) => control.value == null).map((pin) => pin.dimension);
    const places = rows.map(placeOf).filter((place) => place != null);
    const pointOf = (row, x) => ({ x, y: row[key], tip: `${label(row)}\n${metricText(key, row[key])}` });
    const series = groups(rows, (row) => labelOf(row, free)).map(([name, own]) => {
      if (placeOf(own[0]) == null) {
        const points = [least(places), most(places)].map((x) => pointOf(own[0], x));
        return { name, line: true, marks: false, dash: [5, 3], points };
      }
      const points = own.map((row) => pointOf(row, placeOf(row))).sort((a, b) => a.x - b.x);
      const line = !scatters && !categories;
      return { name, points, line, marks: !line || points.length <= mostMarkedOnALine };
    });
    const values = rows.map((row) => row[key]);
    const steps = distinct(places).sort((a, b) => a - b);
    const isEven =
      steps.length <= 8 && distinct(steps.slice(1).map((step, index) => step - steps[index])).length === 1;
    const pinned = pins.map(({ control }) => control.value).filter(Boolean);
    return {
      spec: xyChart({
        x: {
          title: titleOf(axis.key),
          unit,
          ticks: isEven ? steps : null,
          categories: categories?.map(String),
          log: !categories && suitsLog(places),
          zero: false,
        },
        y: { ...axisOf(key), log: scale.value ?? (suitsLog(values) && most(values) > 30 * least(values)) },
        series,
      }),
      rows: () =>
        rows.map((row) => ({
          curve: labelOf(row, free),
          [axis.column ?? axis.key]: row[axis.column ?? axis.key],
          [key]: row[key],
        })),
      caption: joined(" ", [
        pinned.length > 0 && `At ${pinned.join(", ")}.`,
        dimension.axes.length > 1 &&
          `These move together: ${dimension.axes.map((each) => each.key).join(", ")}.`,
      ]),
    };
  }
  return figure(`Against ${axis.key}`, build, {
    controls: [result, scale, ...pins.map(({ control }) => control)],
  });
}

function byCase({ ran, metrics, label }, first) {
  const result = metricMenu("Show", metrics, first);
  const build = () => ({
    spec: barChart({
      categories: ran.map(label),
      series: [{ colour: blue, values: ran.map((row) => row[result.value]) }],
      axis: { ...axisOf(result.value), log: spansDecades(ran.map((row) => row[result.value])) },
      width: 300,
    }),
    rows: () => ran.map((row) => ({ case: label(row), [result.value]: row[result.value] })),
  });
  return figure("By case", build, { controls: [result] });
}

/** A chart for each dimension that has numbers; failing those, for each of the others, or else for the cases. */
export function curveFigures(sweep) {
  const { dimensions, metrics, about } = sweep;
  const against = dimensions.map((dimension) => [
    dimension,
    dimension.axes.find(({ column }) => column) ?? dimension.axes[0],
  ]);
  const numeric = against.filter(([, axis]) => axis.column);
  const drawn = numeric.length > 0 ? numeric : against;
  const second = ["energy_per_token_j", "time_s", "bound_time_s"].find((key) => metrics.indexOf(key) > 0);
  if (drawn.length === 1) return [metrics[0], second].map((key) => curveFigure(sweep, ...drawn[0], key));
  if (drawn.length > 1) return drawn.map((each) => curveFigure(sweep, ...each));
  const goals = about.pareto.map(({ key }) => key).filter((key) => metrics.includes(key));
  return (goals.length > 0 ? goals : [metrics[0]]).map((key) => byCase(sweep, key));
}
