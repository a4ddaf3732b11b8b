import { least, most } from "../lists.js";
import { axisPart } from "./axis.js";
import { compose, layer, legendOf, styleOf } from "./theme.js";

const mostInLegend = 16;
const mostMarks = 2000;

/** Of very many points, one for each spot that they cover. */
function thinned(points, x, y) {
  if (points.length <= mostMarks) return points;
  const spotsAlong = (key, { log }) => {
    const places = points.map((point) => (log ? Math.log(point[key]) : point[key]));
    const [low, high] = [least(places), most(places)];
    return places.map((place) => Math.round((150 * (place - low)) / (high - low || 1)));
  };
  const [across, up] = [spotsAlong("x", x), spotsAlong("y", y)];
  return [...new Map(points.map((point, index) => [`${across[index]} ${up[index]}`, point])).values()];
}

/**
 * Lines and points over two axes, which axis.js describes.
 *
 * A series is { name, points, line, marks, area, dash, colour, shape, size, opacity, outline, thin, guide }, and a point
 * { x, y, tip, label }. A guide does not widen the axes. Series without a name stay out of the legend.
 */
export function xyChart({ x, y, series, width = 430, height = 250, legend }) {
  const fits = (axis, value) => Number.isFinite(value) && (!axis.log || value > 0);
  const drawn = series
    .map((each, index) => ({
      ...styleOf(index),
      marks: true,
      ...each,
      points: each.points.filter((point) => fits(x, point.x) && fits(y, point.y)),
    }))
    .filter(({ points }) => points.length > 0);
  const all = drawn.filter(({ guide }) => !guide).flatMap(({ points }) => points);
  const clipped = (part) => ({ ...part, marks: part.marks.map((mark) => ({ ...mark, clip: true })) });

  const layers = drawn.map(
    ({ points, colour, shape, line, marks, area, dash, size, opacity, outline, thin, guide }, index) => {
      const places = points.map((point) => ({ x: point.x, y: point.y }));
      const stroke = {
        stroke: colour,
        strokeWidth: thin ? 0.8 : 1.6,
        strokeJoin: "round",
        ...(dash && { strokeDash: dash }),
      };
      const parts = [
        area && layer(`area${index}`, "area", places, { y2: height, fill: colour, opacity: 0.12 }),
        line && layer(`line${index}`, "line", places, stroke),
        marks &&
          layer(
            `points${index}`,
            "symbol",
            thinned(points, x, y).map((point) => ({ x: point.x, y: point.y, tooltip: point.tip })),
            {
              shape,
              fill: colour,
              size: (size ?? 52) * (["circle", "square"].includes(shape) ? 1 : 1.5),
              opacity: opacity ?? 1,
              stroke: outline ?? "white",
              strokeWidth: outline ? 1 : 0.5,
            },
          ),
      ].filter(Boolean);
      return guide ? parts.map(clipped) : parts;
    },
  );

  const named = drawn.filter(({ name }) => name);
  const axisAlong = (name, axis, length) =>
    axisPart(
      name,
      axis,
      all.map((point) => point[name]),
      length,
    );
  const entries = legend ?? named.map((each) => ({ ...each, shape: each.marks ? each.shape : "stroke" }));
  return compose(
    width,
    height,
    axisAlong("x", x, width),
    axisAlong("y", y, height),
    legendOf(entries.length > mostInLegend ? [] : entries, width),
    ...layers,
    labelsOf(drawn, width, height),
  );
}

/** Each label takes a free side of its point; one that finds none is left out. */
function labelsOf(series, width, height) {
  const labels = series.flatMap(({ points }) => points.filter(({ label }) => label));
  if (labels.length === 0) return {};
  const anchors = labels.map(({ x, y, label }) => ({ x, y, label }));
  const part = layer("anchors", "symbol", anchors, { size: 70, opacity: 0 });

  const avoidMarks = series.flatMap(({ marks, line }, index) =>
    [marks && `points${index}`, line && `line${index}`].filter(Boolean),
  );
  part.marks.push({
    name: "labels",
    type: "text",
    from: { data: "anchors" },
    interactive: false,
    encode: { enter: { text: { field: "datum.label" }, limit: { value: 170 } } },
    transform: [
      {
        type: "label",
        size: [width, height],
        avoidMarks,
        anchor: ["right", "left", "bottom", "top", "bottom-right", "top-left", "top-right", "bottom-left"],
        offset: [4],
      },
    ],
  });
  return part;
}
