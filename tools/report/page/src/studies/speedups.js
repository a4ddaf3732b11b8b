import { barChart } from "../charts/bars.js";
import { note } from "../dom.js";
import { figure } from "../figure.js";
import { counted, joined } from "../format.js";
import { distinct, geometricMean, groups, sum } from "../lists.js";
import { speedup } from "../speedup.js";
import { cases, labelOf } from "./dimensions.js";

const mostBars = 90;
const mostSideBySide = 7;

/** Each case against the baseline, point by point. An axis that only the case sweeps gives it several series. */
function compare({ ran, dimensions }, baseline) {
  const bases = ran.filter((row) => row.case === baseline);
  const sweeps = (rows) => (dimension) => rows.some(dimension.labelOf);
  const ofBases = dimensions.filter(sweeps(bases));
  const own = [cases, ...dimensions.filter((dimension) => !ofBases.includes(dimension))];
  const others = ran.filter((row) => row.case !== baseline);
  return groups(others, (row) => labelOf(row, own)).map(([name, rows]) => {
    const shared = ofBases.filter(sweeps(rows));
    const byPlace = new Map(rows.map((row) => [labelOf(row, shared), row]));
    const pairs = bases
      .map((base) => [base, byPlace.get(labelOf(base, shared))])
      .filter(([, row]) => row)
      .map(([base, row]) => [labelOf(base, ofBases), speedup(row, base)]);
    return { name, byPoint: new Map(pairs), mean: geometricMean(pairs.map(([, value]) => value)) };
  });
}

export function speedupFigure(sweep, baseline) {
  const series = compare(sweep, baseline).filter(({ byPoint }) => byPoint.size > 0);
  if (series.length === 0)
    return note(`No point ran both in ${baseline} and in another case, so there are no speed-ups.`);
  const points = distinct(series.flatMap(({ byPoint }) => [...byPoint.keys()]));
  const showsPoints =
    points.length > 1 && series.length <= mostSideBySide && points.length * series.length <= mostBars;
  const best =
    series.length > mostBars ? series.toSorted((a, b) => b.mean - a.mean).slice(0, mostBars) : series;
  const bars = showsPoints
    ? {
        categories: [...points, "Geometric mean"],
        series: series.map(({ name, byPoint, mean }) => ({
          name,
          values: [...points.map((point) => byPoint.get(point)), mean],
        })),
      }
    : { categories: best.map(({ name }) => name), series: [{ values: best.map(({ mean }) => mean) }] };
  const missing = sum(series.map(({ byPoint }) => points.length - byPoint.size));
  return figure("Speed-up", () => ({
    spec: barChart({
      ...bars,
      grouped: true,
      reference: 1,
      width: 330,
      axis: { title: `Speed-up over ${baseline}`, unit: "×" },
    }),
    rows: () =>
      series.flatMap(({ name, byPoint, mean }) =>
        [...byPoint, ["Geometric mean", mean]].map(([point, value]) => ({
          case: name,
          point,
          speedup: value,
        })),
      ),
    caption: joined(" ", [
      "The ratio of the rates, at equal values of the axes.",
      !showsPoints &&
        points.length > 1 &&
        `Each bar is the geometric mean over ${counted(points.length, "point")}.`,
      best.length < series.length && `These are the best ${mostBars}; the CSV has all.`,
      missing > 0 &&
        `A mean leaves out what did not run (${counted(missing, "point")}), so the means are over different points.`,
    ]),
  }));
}
