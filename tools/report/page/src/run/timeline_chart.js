import { axisPart } from "../charts/axis.js";
import { causes, compose, ink, inPixels, layer, legendOf } from "../charts/theme.js";
import { percent } from "../format.js";
import { clamp } from "../lists.js";
import { busyShare, rasterise, rounded, skyline, stacked, within } from "./timeline_blocks.js";

export const width = 900;
const idle = "#e4e4e4";

/** Gives each row its `top` and `height` in pixels. Many rows of units get thin, and only some a label. */
export function layOut(rows) {
  const count = (kind) => rows.filter((row) => row.kind === kind).length;
  let top = 0;
  let labelled = -Infinity;
  return rows.map((row, index) => {
    if (index > 0 && row.kind !== rows[index - 1].kind) top += 8;
    const pitch = clamp(
      Math.floor((row.kind === "units" ? 440 : 150) / count(row.kind)),
      3,
      row.kind === "units" ? 26 : 20,
    );
    const hasLabel = top + pitch / 2 - labelled >= 12;
    if (hasLabel) labelled = top + pitch / 2;
    top += pitch;
    return { ...row, top: top - pitch, pitch, height: pitch - (pitch > 8 ? 3 : pitch > 4 ? 1 : 0), hasLabel };
  });
}

/** The rows from one time to another. A path for each cause keeps the picture small, whatever the blocks. */
export function timelineChart(rows, from, to) {
  const paths = causes.map(() => "");
  let [edges, critical] = ["", ""];
  const [tracks, names, labels, pointers, idleShares] = [[], [], [], [], []];

  for (const row of rows) {
    const { top, height } = row;
    const middle = top + height / 2;
    const blocks = within(row, from, to);
    const { wide, shares } = rasterise(row, blocks, from, to, width);
    stacked(shares, height).forEach((heights, cause) => {
      if (heights) paths[cause] += skyline(heights, top + height);
    });
    for (const { block, left, right } of wide) {
      paths[block.cause] += `M${rounded(left)} ${top + height}V${top}H${rounded(right)}V${top + height}Z`;
      if (right - left > 4 && left > 0) edges += `M${rounded(left)} ${top}v${height}`;
      if (right - left < 36 || height < 12 || row.kind === "transfers") continue;
      const fill = ["compute", "noc", "host"].includes(causes[block.cause].key) ? "white" : ink;
      names.push({ x: left + 3, y: middle, text: block.name, limit: right - left - 5, fill });
    }
    if (row.kind !== "critical") {
      const thickness = clamp(height / 4, 1.5, 3);
      critical += skyline(
        shares.at(-1).map((share) => (share > 0.3 ? thickness : 0)),
        top + height,
      );
    }
    if (row.kind === "units") tracks.push({ y: top, height });
    if (!row.hasLabel) continue;
    labels.push({ y: middle, text: row.label, fontWeight: row.kind === "critical" ? "bold" : "normal" });
    if (row.pitch < 12) pointers.push({ y: middle });
    if (row.kind === "units")
      idleShares.push({ y: middle, text: percent(1 - busyShare(row, blocks, from, to)) });
  }

  const height = rows.at(-1).top + rows.at(-1).pitch + 3;
  const marks = (name, type, values, constants) => layer(name, type, values, constants, inPixels);
  const used = causes.map((cause, index) => ({ ...cause, path: paths[index] })).filter(({ path }) => path);
  const legend = [
    ...used,
    { name: "Idle (bubble)", colour: idle },
    { name: "On the critical path", colour: ink, shape: "stroke" },
  ];
  if (idleShares.length > 0) idleShares.push({ y: rows[0].height / 2, text: "Idle" });
  return compose(
    width,
    height,
    axisPart("x", { title: "Time", unit: "s", domain: [from, to], grid: false }, [], width),
    legendOf(legend, width),
    marks("tracks", "rect", tracks, { x: 0, width, fill: idle }),
    marks("blocks", "path", used.map(({ path, colour }) => ({ path, fill: colour })).reverse()),
    marks("edges", "path", edges ? [{ path: edges }] : [], { stroke: "white", strokeWidth: 0.5 }),
    marks("critical", "path", critical ? [{ path: critical }] : [], { fill: ink }),
    marks("names", "text", names, { baseline: "middle", fontSize: 10 }),
    marks("pointers", "rule", pointers, { x: -4, x2: 0, stroke: ink, strokeWidth: 0.6 }),
    marks("labels", "text", labels, { x: -6, align: "right", baseline: "middle", limit: 180 }),
    marks("idle", "text", idleShares, { x: width + 42, align: "right", baseline: "middle" }),
  );
}
