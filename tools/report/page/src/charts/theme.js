// Okabe and Ito's palette, whose colours stay apart under each common kind of colour blindness.
export const blue = "#0072B2";
export const orange = "#E69F00";
export const green = "#009E73";
export const pink = "#CC79A7";
export const sky = "#56B4E9";
export const red = "#D55E00";
export const ink = "#1a1a1a";
export const grey = "#8c8c8c";

const colours = [blue, red, green, pink, orange, sky, ink];
const shapes = ["circle", "square", "triangle-up", "diamond", "triangle-down", "cross"];

/** Series differ in shape as well as in colour, for print in black and white. */
export const styleOf = (index) => ({
  colour: colours[index % colours.length],
  shape: shapes[index % shapes.length],
});

/** In the order of the trace's enum. */
export const causes = [
  { key: "compute", name: "Compute", colour: blue },
  { key: "memory", name: "Memory", colour: orange },
  { key: "noc", name: "NoC", colour: green },
  { key: "network", name: "Network", colour: pink },
  { key: "latency", name: "Latency", colour: sky },
  { key: "host", name: "Host", colour: red },
];

const font = "Helvetica, Arial, sans-serif";
const guide = {
  labelFont: font,
  labelFontSize: 12,
  labelColor: ink,
  titleFont: font,
  titleFontSize: 13,
  titleFontWeight: "normal",
  titleColor: ink,
};

export const theme = {
  background: "white",
  padding: 4,
  text: { font, fontSize: 11, fill: ink },
  axis: { ...guide, domainColor: ink, tickColor: ink, tickSize: 4, gridColor: "#e8e8e8", titlePadding: 7 },
  legend: {
    ...guide,
    titleFontSize: 12,
    labelLimit: 420,
    columnPadding: 14,
    rowPadding: 3,
    offset: 8,
    layout: { margin: 22 },
  },
};

/** The scales of a layer whose positions are in pixels. */
export const inPixels = { x: null, x2: null, y: null, y2: null };

/**
 * Marks of one type, each an object of Vega's channels, with `constants` for those that all share. Positions go
 * through the scales `x` and `y`, and `scales` names those of other channels.
 */
export function layer(name, type, values, constants = {}, scales = {}) {
  const scaleOf = { x: "x", x2: "x", y: "y", y2: "y", ...scales };
  const update = Object.fromEntries([
    ...Object.keys(values[0] ?? {}).map((field) => [
      field,
      { field, ...(scaleOf[field] && { scale: scaleOf[field] }) },
    ]),
    ...Object.entries(constants).map(([channel, value]) => [channel, { value }]),
  ]);
  const data = `${name} data`;
  const interactive = "tooltip" in update;
  return {
    data: [{ name: data, values }],
    marks: [{ name, type, interactive, from: { data }, encode: { update } }],
  };
}

/** A legend above the plot, of { name, colour, shape, dash }. */
export function legendOf(entries, width) {
  if (entries.length === 0) return {};
  const domain = entries.map((entry, index) => index);
  const scale = (name, pick) => ({ name, type: "ordinal", domain, range: entries.map(pick) });
  const of = (name) => ({ scale: name, field: "value" });
  const longest = Math.max(...entries.map(({ name }) => name.length));
  const inOneRow = entries.reduce((total, { name }) => total + 6.2 * name.length + 32, 0) < width + 30;
  return {
    scales: [
      scale("legendName", ({ name }) => name),
      scale("legendColour", ({ colour }) => colour),
      scale("legendShape", ({ shape }) => (shape === "stroke" ? "M-1.7 0H1.7" : (shape ?? "square"))),
      scale("legendDash", ({ shape, dash }) => (shape === "stroke" && dash) || [1, 0]),
    ],
    legends: [
      {
        fill: "legendColour",
        orient: "top",
        direction: "horizontal",
        columns: inOneRow ? entries.length : Math.max(Math.floor((width + 30) / (6.2 * longest + 32)), 1),
        symbolLimit: entries.length,
        symbolSize: 70,
        labelOffset: 7,
        encode: {
          labels: { update: { text: of("legendName") } },
          symbols: {
            update: {
              shape: of("legendShape"),
              stroke: of("legendColour"),
              strokeDash: of("legendDash"),
            },
          },
        },
      },
    ],
  };
}

/** A specification from parts, each with some of data, scales, axes, legends and marks. */
export function compose(width, height, ...parts) {
  const all = (kind) => parts.flat().flatMap((part) => part?.[kind] ?? []);
  const kinds = ["data", "scales", "axes", "legends", "marks"];
  return { width, height, ...Object.fromEntries(kinds.map((kind) => [kind, all(kind)])) };
}
