import { axisPart } from "../charts/axis.js";
import { busyShades, loadShades, outline } from "../charts/shades.js";
import { compose, inPixels, layer } from "../charts/theme.js";
import { figure } from "../figure.js";
import { counted, joined, number, percent, quantity } from "../format.js";
import { least, records } from "../lists.js";

const width = 520;

const tipOf = ({ name, from, to, load, bytes }) =>
  `${name}, chip ${from} to ${to}\nLoad ${percent(load)}, ${quantity(bytes, "B")}`;

/** An arrow that bows to its right, so that the two directions of a cable lie apart. */
function arrow(from, to, clearance) {
  const distance = Math.hypot(to.x - from.x, to.y - from.y);
  const [dx, dy] = [(to.x - from.x) / distance, (to.y - from.y) / distance];
  const isNeighbour = distance < 3.5 * clearance;
  const [inset, aside] = isNeighbour
    ? [clearance, 0.3 * clearance]
    : [0, clearance * (Math.abs(dx) + Math.abs(dy))];
  const bow = isNeighbour ? aside : aside + Math.min(0.2 * distance, 1.5 * clearance);
  const point = (along, across) => [from.x + dx * along - dy * across, from.y + dy * along + dx * across];
  const [start, middle, end] = [
    point(inset, aside),
    point(distance / 2, bow),
    point(distance - inset, aside),
  ];
  const heading = Math.atan2(end[1] - middle[1], end[0] - middle[0]);
  const barb = (turn) =>
    [Math.cos, Math.sin].map(
      (along, axis) => end[axis] - Math.min(0.4 * clearance, 7) * along(heading + turn),
    );
  const text = (...places) =>
    places
      .flat()
      .map((value) => value.toFixed(1))
      .join(" ");
  return `M${text(start)}Q${text(middle, end)}M${text(barb(0.5))}L${text(end, barb(-0.5))}`;
}

/** The chips in a line that snakes, with arrows between them. */
function chainChart(chips, cables) {
  const columns = Math.min(Math.max(Math.ceil(Math.sqrt(1.6 * chips.length)), 4), chips.length);
  const pitch = Math.min(width / columns, 125);
  const side = 0.62 * pitch;
  const placed = chips.map((chip, index) => {
    const row = Math.floor(index / columns);
    const column = row % 2 === 0 ? index % columns : columns - 1 - (index % columns);
    return { ...chip, x: (column + 0.5) * pitch, y: (row + 0.5) * pitch };
  });
  const places = new Map(placed.map((place) => [place.chip, place]));
  const fitsLabels = side > 50;
  const boxes = placed.map(({ chip, x, y, busy }) => ({
    xc: x,
    yc: y,
    fill: busy,
    tooltip: `Chip ${chip}\nBusy ${percent(busy)}`,
  }));
  const names = placed.map(({ chip, x, y, busy }) => ({
    x,
    y,
    text: fitsLabels ? [`Chip ${chip}`, percent(busy)] : String(chip),
  }));
  const arrows = cables
    .filter(({ from }) => places.has(from))
    .map((cable) => ({
      path: arrow(places.get(cable.from), places.get(cable.to), side / 2),
      stroke: cable.load,
      tooltip: tipOf(cable),
    }));
  const box = { width: side, height: side, cornerRadius: side / 12, stroke: outline, strokeWidth: 0.6 };
  const text = {
    align: "center",
    baseline: "middle",
    dy: fitsLabels ? -6 : 0,
    fontSize: fitsLabels ? 12 : 9,
  };
  return compose(
    columns * pitch,
    Math.ceil(chips.length / columns) * pitch,
    busyShades(
      chips.map(({ busy }) => busy),
      "bottom",
    ),
    loadShades(
      cables.map(({ load }) => load),
      "bottom",
    ),
    layer("chips", "rect", boxes, box, { fill: "busy" }),
    layer(
      "cables",
      "path",
      arrows,
      { strokeWidth: Math.min(pitch / 24, 2.4), strokeJoin: "round" },
      { stroke: "load" },
    ),
    layer("names", "text", side > 16 ? names : [], text, inPixels),
  );
}

/** A cell for each sender and receiver. */
function matrixChart(chips, cables) {
  const side = 360;
  const step = least(chips.slice(1).map(({ chip }, index) => chip - chips[index].chip));
  const domain = [-step / 2, chips.at(-1).chip + step / 2];
  const axis = (name, title) => axisPart(name, { title, domain, down: true }, [], side);
  const cell = Math.max((side * step) / (domain[1] - domain[0]), 1.5);
  const cells = cables.map((cable) => ({
    xc: cable.to,
    yc: cable.from,
    fill: cable.load,
    tooltip: tipOf(cable),
  }));
  return compose(
    side,
    side,
    axis("x", "Receiving chip"),
    axis("y", "Sending chip"),
    loadShades(cables.map(({ load }) => load)),
    layer("cables", "rect", cells, { width: cell, height: cell }, { xc: "x", yc: "y", fill: "load" }),
  );
}

/** The chips that were simulated, and the traffic between them. */
export function chipsFigure({ floor, machine, results, titled }) {
  if (floor.chips.length < 2) return null;
  const replicas = results.mapping.replicas ?? 1;
  const chips = floor.chips.map(({ chip, busy_pes: pes }) => ({
    chip,
    busy: (pes * replicas) / machine.pes,
  }));
  const cables = records(floor.cables, ["name", "from", "to", "load", "bytes"]);
  const wouldTangle = cables.length > 2 * chips.length + 8;
  return figure(titled("Chips and cables"), () => ({
    spec: (wouldTangle ? matrixChart : chainChart)(chips, cables),
    rows: () => [
      ...chips.map(({ chip, busy }) => ({ kind: "chip", chip, busy_share: busy })),
      ...cables.map(({ name, from, to, load, bytes }) => ({
        kind: name,
        chip: from,
        to_chip: to,
        busy_share: load,
        bytes,
      })),
    ],
    caption: joined(" ", [
      !wouldTangle && `Busy is the mean over a chip's ${machine.compute_unit}s.`,
      "A cable has the load of the busiest link of its kind on the chip that sends.",
      chips.length < results.chips &&
        `${number(chips.length)} stand for all ${counted(results.chips, "chip")}; the others do the same.`,
      cables.length < floor.cable_count &&
        `The first ${number(cables.length)} of ${counted(floor.cable_count, "cable")} are drawn.`,
    ]),
  }));
}
