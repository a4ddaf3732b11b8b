import { barChart } from "../charts/bars.js";
import { causes } from "../charts/theme.js";
import { figure } from "../figure.js";

const mostShown = 10;

export function linksFigure(run) {
  const links = (run.results.links ?? []).slice(0, mostShown);
  if (links.length === 0) return null;
  const nameOf = ({ name, chip, port }) =>
    (run.results.chips > 1 ? `chip ${chip}: ` : "") + name + (port > 0 ? ` #${port}` : "");
  const series = causes
    .map((cause) => ({ ...cause, values: links.map(({ kind, load }) => (kind === cause.key ? load : null)) }))
    .filter(({ values }) => values.some((value) => value != null));
  return figure(run.titled("Busiest links"), () => ({
    spec: barChart({
      categories: links.map(nameOf),
      series,
      axis: { title: "Load", unit: "%" },
      width: 270,
      labelWidth: 240,
    }),
    rows: () => run.results.links,
    caption: "The share of the time for which a link or memory channel is busy.",
  }));
}
