import { busyShades, loadShades, outline } from "../charts/shades.js";
import { compose, inPixels, layer } from "../charts/theme.js";
import { figure } from "../figure.js";
import { counted, number, percent, quantity } from "../format.js";

const width = 520;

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

/** The chips that were played, in a line that snakes, with the cables between them. */
export function chipsFigure(run) {
  const { chips, cables } = run.floor;
  if (chips.length < 2) return null;
  const columns = Math.min(Math.max(Math.ceil(Math.sqrt(1.6 * chips.length)), 4), chips.length);
  const pitch = Math.min(width / columns, 125);
  const side = 0.62 * pitch;
  const copies = run.results.mapping.replicas ?? 1;
  const places = new Map(
    chips.map(({ chip, busy_pes: busyPes }, index) => {
      const row = Math.floor(index / columns);
      const column = row % 2 === 0 ? index % columns : columns - 1 - (index % columns);
      return [
        chip,
        {
          chip,
          x: (column + 0.5) * pitch,
          y: (row + 0.5) * pitch,
          busy: (busyPes * copies) / run.machine.pes,
        },
      ];
    }),
  );
  const all = [...places.values()];
  const links = cables.map(([name, from, to, load, bytes]) => ({ name, from, to, load, bytes }));
  const boxes = all.map(({ chip, x, y, busy }) => ({
    xc: x,
    yc: y,
    fill: busy,
    tooltip: `Chip ${chip}\nBusy ${percent(busy)}`,
  }));
  const names = all.map(({ chip, x, y, busy }) => ({
    x,
    y,
    text: side > 50 ? [`Chip ${chip}`, percent(busy)] : String(chip),
  }));
  const arrows = links
    .filter(({ from }) => places.has(from))
    .map(({ name, from, to, load, bytes }) => ({
      path: arrow(places.get(from), places.get(to), side / 2),
      stroke: load,
      tooltip: `${name}, chip ${from} to ${to}\nLoad ${percent(load)}, ${quantity(bytes, "B")}`,
    }));

  return figure(run.titled("Chips and cables"), () => ({
    spec: compose(
      columns * pitch,
      Math.ceil(chips.length / columns) * pitch,
      busyShades(
        all.map(({ busy }) => busy),
        "bottom",
      ),
      loadShades(
        links.map(({ load }) => load),
        "bottom",
      ),
      layer(
        "chips",
        "rect",
        boxes,
        { width: side, height: side, cornerRadius: side / 12, stroke: outline, strokeWidth: 0.6 },
        { fill: "busy" },
      ),
      layer(
        "cables",
        "path",
        arrows,
        { strokeWidth: Math.min(pitch / 24, 2.4), strokeJoin: "round" },
        { stroke: "load" },
      ),
      layer(
        "names",
        "text",
        side > 16 ? names : [],
        { align: "center", baseline: "middle", dy: side > 50 ? -6 : 0, fontSize: side > 50 ? 12 : 9 },
        inPixels,
      ),
    ),
    rows: () => [
      ...all.map(({ chip, busy }) => ({ kind: "chip", chip, busy_share: busy })),
      ...links.map(({ name, from, to, load, bytes }) => ({
        kind: name,
        chip: from,
        to_chip: to,
        busy_share: load,
        bytes,
      })),
    ],
    caption:
      `Busy is the mean over a chip's ${run.machine.compute_unit}s. A cable has the load of the busiest link of its kind on the chip that sends.` +
      (chips.length < run.results.chips
        ? ` These ${number(chips.length)} stand for all ${counted(run.results.chips, "chip")}; the others do the same.`
        : ""),
  }));
}
