import { joined, quantity } from "../format.js";
import { least, most, sum } from "../lists.js";
import { axisPart } from "./axis.js";
import { compose, ink, layer, legendOf, styleOf } from "./theme.js";

/** Whether the shortest of these bars would be too short to see. */
export function spansDecades(values) {
  const present = values.filter((value) => value != null);
  return least(present) > 0 && most(present) > 40 * least(present);
}

/**
 * Horizontal bars, with a row for each category and its value written at the end.
 *
 * A series is { name, colour, values, errors }, by category; `errors` are relative. Series are stacked, or
 * lie side by side if `grouped`. `reference` is a value to draw a line at. A logarithmic axis has no zero for bars to
 * start from, so it gets dots.
 */
export function barChart({
  categories,
  series,
  axis,
  grouped = false,
  reference,
  width = 380,
  totals = true,
  labelWidth,
}) {
  const styled = series.map((each, index) => ({ ...styleOf(index), ...each, shape: "square" }));
  const stacks = grouped ? styled.map((each) => [each]) : [styled];
  const rowHeight = Math.max(categories.length > 5 ? 19 : 32, 14 * stacks.length + 8);
  const thickness = Math.min(0.74 / stacks.length, 20 / rowHeight);
  const [bars, whiskers, labels] = [[], [], []];

  categories.forEach((category, row) => {
    stacks.forEach((stack, place) => {
      const present = stack.filter(({ values }) => values[row] != null);
      if (present.length === 0) return;
      const middle = row + (place - (stacks.length - 1) / 2) * thickness;
      let end = 0;
      for (const { name, colour, values } of present) {
        const tooltip = joined("\n", [category, name, quantity(values[row], axis.unit)]);
        const [y, y2] = [middle - thickness / 2, middle + thickness / 2];
        bars.push({ x: end, x2: (end += values[row]), y, y2, fill: colour, tooltip });
      }
      const error = sum(present.map(({ errors, values }) => (errors?.[row] ?? 0) * values[row]));
      const [low, high] = [Math.max(end - error, end / 100), end + error];
      const cap = (x) => ({ x, x2: x, y: middle - thickness / 4, y2: middle + thickness / 4 });
      if (error > 0) whiskers.push({ x: low, x2: high, y: middle, y2: middle }, cap(low), cap(high));
      labels.push({ x: high, y: middle, text: quantity(end, axis.unit) });
    });
  });

  const height = rowHeight * categories.length;
  const ends = labels.map(({ x }) => x);
  const lines = reference ? [{ x: reference, y: -0.5, y2: categories.length - 0.5 }] : [];
  return compose(
    width,
    height,
    axisPart(
      "x",
      axis,
      [...ends, ...bars.map(({ x2 }) => x2), ...whiskers.map(({ x }) => x), ...lines.map(({ x }) => x)],
      width,
    ),
    axisPart("y", { categories, down: true, labelWidth, grid: Boolean(axis.log) }, [], height),
    legendOf(
      styled.filter(({ name }) => name),
      width,
    ),
    axis.log
      ? layer(
          "bars",
          "symbol",
          bars.map(({ x2, y, y2, fill, tooltip }) => ({ x: x2, y: (y + y2) / 2, fill, tooltip })),
          { size: 90 },
        )
      : layer("bars", "rect", bars),
    layer("reference", "rule", lines, { stroke: ink, strokeDash: [3, 3] }),
    layer("errors", "rule", whiskers, { stroke: ink, strokeWidth: 1.2 }),
    layer("totals", "text", totals ? labels : [], { dx: axis.log ? 9 : 5, baseline: "middle" }),
  );
}
