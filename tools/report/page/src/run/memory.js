import { ink, styleOf } from "../charts/theme.js";
import { xyChart } from "../charts/xy.js";
import { figure } from "../figure.js";
import { percent, quantity } from "../format.js";
import { groups, most } from "../lists.js";

/** A level holds until the next, unless the next ends a slope. */
function outline(levels, end) {
  const points = levels.flatMap(([x, y, sloped], index) =>
    index === 0 || sloped
      ? [{ x, y }]
      : [
          { x, y: levels[index - 1][1] },
          { x, y },
        ],
  );
  return [...points, { x: Math.max(end, points.at(-1).x), y: points.at(-1).y }];
}

function memoryFigure(run, tier, chips) {
  const capacity = chips[0].capacity_bytes;
  const outlines = chips.map(({ levels }) => outline(levels, run.timeline.end_s));
  const end = most(outlines.map((points) => points.at(-1).x));
  const peak = most(outlines.flat().map(({ y }) => y));
  // Under a capacity far above it, the use would be a flat line at zero.
  const showsCapacity = peak > capacity / 20;
  const line = { line: true, marks: false };
  const series = chips.map(({ chip }, index) => ({
    ...line,
    ...styleOf(index),
    name: run.results.chips > 1 ? `Chip ${chip}` : "In use",
    area: chips.length === 1,
    points: outlines[index],
  }));
  const limit = {
    name: `Capacity, ${quantity(capacity, "B")}`,
    colour: ink,
    dash: [5, 3],
    guide: !showsCapacity,
  };
  if (!showsCapacity) limit.name += ", far above";
  series.push({
    ...line,
    ...limit,
    points: [0, end].map((x) => ({ x, y: showsCapacity ? capacity : 9 * peak })),
  });
  return figure(run.titled(`Use of ${tier}`), () => ({
    spec: xyChart({
      x: { title: "Time", unit: "s", domain: [0, end || 1] },
      y: { title: `${tier} in use`, unit: "B" },
      series,
      height: 170,
    }),
    rows: () =>
      chips.flatMap(({ chip, levels }) =>
        levels.map(([time_s, bytes]) => ({ tier, chip, time_s, bytes, capacity_bytes: capacity })),
      ),
    caption:
      `At most ${quantity(peak, "B")} of ${quantity(capacity, "B")} a chip, which is ${percent(peak / capacity)}.` +
      (chips.length < run.floor.chips.length ? " The fullest chips are shown." : "") +
      (chips.some(({ levels }) => levels.some(([, , sloped]) => sloped))
        ? " Across fast-forwarded periods, the line follows their peaks."
        : ""),
  }));
}

export const memoryFigures = (run) =>
  groups(run.memory, ({ tier }) => tier)
    .filter(([, chips]) => chips.some(({ levels }) => levels.some(([, bytes]) => bytes > 0)))
    .map(([tier, chips]) =>
      memoryFigure(
        run,
        tier,
        chips.toSorted((a, b) => a.chip - b.chip),
      ),
    );
