import { axisPart } from "../charts/axis.js";
import { busyShades, loadShades, outline } from "../charts/shades.js";
import { compose, grey, ink, layer } from "../charts/theme.js";
import { menu } from "../dom.js";
import { figure } from "../figure.js";
import { joined, number, percent, quantity } from "../format.js";
import { most, records } from "../lists.js";
import { sectionsChart } from "./sections.js";

const mostPes = 4096;
const [mostWidth, mostHeight] = [400, 520];

const regionKeys = ["name", "x", "y", "width", "height", "busy", "sectionId", "section", "memoryUnits"];
const linkKeys = ["name", "fromX", "fromY", "toX", "toY", "load", "bytes"];

/** The router of each row or column of PEs, given those that have none. */
function routersOf(count, others) {
  const routers = [];
  for (let router = 0; routers.length < count; ++router) if (!others.includes(router)) routers.push(router);
  return routers;
}

/** A region for each PE, as busy as all the regions that it is in. */
function byPe(regions) {
  const pes = new Map();
  for (const { name, x, y, width, height, busy } of regions) {
    for (let index = 0; index < width * height; ++index) {
      const place = { x: x + (index % width), y: y + Math.floor(index / width), width: 1, height: 1 };
      const key = `${place.x} ${place.y}`;
      const known = pes.get(key);
      pes.set(key, {
        ...place,
        name: known ? `${known.name}, ${name}` : name,
        busy: busy + (known?.busy ?? 0),
      });
    }
  }
  return [...pes.values()];
}

/** The two directions of a link lie side by side. One that wraps round a torus is a stub at each edge. */
function strokesOf({ fromX, fromY, toX, toY }, isHop, gap) {
  if (!isHop) return [{ x: fromX, y: fromY, x2: toX, y2: toY }];
  const wraps = Math.abs(toX - fromX) + Math.abs(toY - fromY) > 1;
  const [dx, dy] = [toX - fromX, toY - fromY].map((step) => Math.sign(wraps ? -step : step));
  const stroke = (x, y, from, to) => ({
    x: x + dx * from - dy * 0.11,
    y: y + dy * from + dx * 0.11,
    x2: x + dx * to - dy * 0.11,
    y2: y + dy * to + dx * 0.11,
  });
  return wraps
    ? [stroke(fromX, fromY, gap, 0.5), stroke(toX, toY, -0.5, -gap)]
    : [stroke(fromX, fromY, gap, 1 - gap)];
}

function labelOf(box, scale) {
  const [width, height] = [(box.x2 - box.x) * scale, (box.y2 - box.y) * scale];
  if (Math.min(width, height) < 11 || Math.max(width, height) < 30) return [];
  const upright = height > width && width < 5 * box.name.length;
  if ((upright ? height : width) - 2 < 4.9 * box.name.length) return [];
  const place = { x: (box.x + box.x2) / 2, y: (box.y + box.y2) / 2 };
  return [{ ...place, text: box.name, angle: upright ? -90 : 0, dy: upright && width > 30 ? -8 : 0 }];
}

function gridChart(machine, regions, links, isCoarse) {
  const columns = routersOf(machine.pe_grid[0], machine.other_columns);
  const rows = routersOf(machine.pe_grid[1], machine.other_rows);
  const size = [columns.length + machine.other_columns.length, rows.length + machine.other_rows.length];
  const scale = Math.min(mostWidth / size[0], mostHeight / size[1]);
  const [width, height] = size.map((routers) => Math.max(routers * scale, 40));
  const at = (routers, index) => routers[Math.min(index, routers.length - 1)];

  const isHop = (link) => link.name === "noc" && !isCoarse;
  // Links between neighbouring routers need room between the PEs.
  const showsPes = links.some(isHop) && regions.length > 0 && size[0] * size[1] <= mostPes;
  const boxes = (showsPes ? byPe(regions) : regions).map((region) => ({
    ...region,
    x: at(columns, region.x) - 0.5,
    x2: at(columns, region.x + region.width - 1) + 0.5,
    y: at(rows, region.y) - 0.5,
    y2: at(rows, region.y + region.height - 1) + 0.5,
  }));
  const inset = showsPes ? 0.2 : 0;
  const rects = boxes.map(({ name, x, x2, y, y2, busy, ...pes }) => ({
    x: x + inset,
    x2: x2 - inset,
    y: y + inset,
    y2: y2 - inset,
    fill: busy,
    tooltip: `${name}\n${number(pes.width)} × ${number(pes.height)} ${machine.compute_unit}s\nBusy ${percent(busy)}`,
  }));
  // The centre of the last coarse cell may lie beyond the chip's edge.
  const within = ({ x, x2, y, y2 }) => ({
    x: Math.min(x, size[0]),
    x2: Math.min(x2, size[0]),
    y: Math.min(y, size[1]),
    y2: Math.min(y2, size[1]),
  });
  const routers = Array.from({ length: showsPes ? size[0] * size[1] : 0 }, (_, index) => ({
    x: index % size[0],
    y: Math.floor(index / size[0]),
  }));
  const highest = most(links.map(({ load }) => load)) || 1;
  const strokes = links
    .toSorted((a, b) => a.load - b.load)
    .flatMap((link) =>
      strokesOf(link, isHop(link), showsPes ? 0.3 : 0).map((stroke) => ({
        ...stroke,
        ...(isCoarse && within(stroke)),
        stroke: link.load,
        strokeWidth: isHop(link)
          ? Math.max(scale * (showsPes ? 0.13 : 0.2), 0.8)
          : 0.4 + (1.6 * link.load) / highest,
        tooltip: `${link.name}, ${link.fromX}x${link.fromY} to ${link.toX}x${link.toY}\nLoad ${percent(link.load)}, ${quantity(link.bytes, "B")}`,
      })),
    );
  const controllers = machine.memories.flatMap(({ name, controllers: places }) =>
    places.map(([x, y]) => ({ x, y, tooltip: `Controller of ${name}` })),
  );
  const axis = (name, title, index, length) =>
    axisPart(name, { title, domain: [-0.5, size[index] - 0.5], grid: false, down: true }, [], length);
  const labels = layer("names", "text", showsPes ? [] : boxes.flatMap((box) => labelOf(box, scale)), {
    align: "center",
    baseline: "middle",
    fontSize: 9,
  });

  return compose(
    width,
    height,
    axis("x", "Column", 0, width),
    axis("y", "Row", 1, height),
    busyShades(boxes.map(({ busy }) => busy)),
    loadShades(links.map(({ load }) => load)),
    layer("chip", "rect", [{}], { x: 0, y: 0, width, height, stroke: grey, strokeWidth: 0.5 }),
    layer("routers", "symbol", routers, {
      shape: "square",
      size: (scale * 0.6) ** 2,
      fill: "#f4f4f4",
      stroke: "#d0d0d0",
      strokeWidth: 0.5,
    }),
    layer("regions", "rect", rects, { stroke: outline, strokeWidth: 0.5 }, { fill: "busy" }),
    layer("controllers", "symbol", controllers, {
      shape: "square",
      size: Math.max(scale * 0.36, 4) ** 2,
      fill: ink,
    }),
    layer("links", "rule", strokes, {}, { stroke: "load" }),
    labels,
  );
}

function captionOf({ machine, results, floor, steps }, chip, links) {
  return joined(" ", [
    chip.regions.length > 0 &&
      `Where the work sits among the ${machine.compute_unit}s; what is not blue is unused.`,
    !chip.coarse && links.some(({ name }) => name === "noc") && "A link runs on the right of its direction.",
    links.some(({ name }) => name !== "noc") && "A route is drawn straight, from centre to centre.",
    machine.memories.some(({ controllers }) => controllers.length > 0) &&
      "Black squares are memory controllers.",
    results.mapping.replicas > 1 &&
      `One of ${results.mapping.replicas} replicas is drawn; the others lie beside it.`,
    chip.coarse && "Each cell stands for the busiest of many.",
    steps > 1 && `It is the step "${floor.step}".`,
  ]);
}

/** One chip from above. Where each of several chips works as one, the chart of the chips says all. */
export function floorFigure(run) {
  const { chips } = run.floor;
  const shown = chips.filter(
    ({ regions, links }) => regions.length + links.length > (chips.length > 1 ? 1 : 0),
  );
  if (shown.length === 0) return null;
  const choice = menu(
    "Chip",
    shown.map((chip) => [chip, String(chip.chip)]),
  );
  function build() {
    const chip = choice.value;
    const [regions, links] = [records(chip.regions, regionKeys), records(chip.links, linkKeys)];
    if (regions.some(({ sectionId }) => sectionId >= 0)) return sectionsChart(run, regions);
    return {
      spec: gridChart(run.machine, regions, links, chip.coarse),
      rows: () => [
        ...regions.map(({ name, x, y, width, height, busy }) => ({
          kind: "region",
          name,
          x,
          y,
          width,
          height,
          busy_share: busy,
        })),
        ...links.map(({ name, fromX, fromY, toX, toY, load, bytes }) => ({
          kind: "link",
          name,
          x: fromX,
          y: fromY,
          to_x: toX,
          to_y: toY,
          busy_share: load,
          bytes,
        })),
      ],
      caption: captionOf(run, chip, links),
    };
  }
  return figure(run.titled("Floor plan"), build, { controls: [choice] });
}
