import { quantity } from "../format.js";
import { least, most } from "../lists.js";
import { ink } from "./theme.js";
import { xyChart } from "./xy.js";

/** Series of points under one chip's roofs: its `peak`, and a slope for each of { name, bandwidth, colour }. */
export function rooflineChart({ peak, memories, series, legend = [] }) {
  const points = series.flatMap((each) => each.points).filter(({ x, y }) => x > 0 && y > 0 && x < Infinity);
  const ridges = memories.map(({ bandwidth }) => peak / bandwidth);
  const intensities = [...points.map(({ x }) => x), ...ridges];
  const [left, right] = [least(intensities) / 3, most(intensities) * 3];
  const bottom = Math.min(least(points.map(({ y }) => y)) / 3, peak / 30);
  const top = Math.max(most(points.map(({ y }) => y)), peak) * 2;
  const roof = (name, colour, ...ends) => ({
    name,
    colour,
    line: true,
    marks: false,
    guide: true,
    points: ends.map(([x, y]) => ({ x, y })),
  });
  const roofs = [
    roof(`Peak, ${quantity(peak, "FLOP/s")}`, ink, [least(ridges), peak], [right, peak]),
    ...memories.map(({ name, bandwidth, colour }, index) =>
      roof(`${name}, ${quantity(bandwidth, "B/s")}`, colour, [left, left * bandwidth], [ridges[index], peak]),
    ),
  ];
  return xyChart({
    x: { title: "Arithmetic intensity", unit: "FLOP/B", log: true, domain: [left, right] },
    y: { title: "Rate per chip", unit: "FLOP/s", log: true, domain: [bottom, top] },
    series: [...roofs, ...series],
    legend: [...roofs.map((each) => ({ ...each, shape: "stroke" })), ...legend],
  });
}
