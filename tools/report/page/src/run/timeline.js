import { causes } from "../charts/theme.js";
import { button, element } from "../dom.js";
import { figure, showTip } from "../figure.js";
import { joined, number, quantity } from "../format.js";
import { clamp, sum } from "../lists.js";
import { readRows, timesOf, within } from "./timeline_blocks.js";
import { layOut, timelineChart, width } from "./timeline_chart.js";

function tipOf(row, block) {
  if (!block) return row.label;
  const what = block.times
    ? `${number(block.count)} summed up, busy for ${quantity(sum(block.times), "s")}`
    : block.name;
  const when = `${quantity(block.end - block.start, "s")} from ${quantity(block.start, "s")}`;
  return joined("\n", [
    row.label,
    what,
    when,
    causes[block.cause]?.name,
    block.critical && "On the critical path",
  ]);
}

const csvRow = (row, block) => ({
  row: row.label,
  name: block.name,
  count: block.count,
  start_s: block.start,
  end_s: block.end,
  critical: Number(block.critical),
  ...Object.fromEntries(timesOf(block).map((time, cause) => [`${causes[cause].key}_s`, time])),
});

function captionOf({ steps, rounds, results }, rows) {
  return joined(" ", [
    "Drag across it to zoom in. A task has the colour of its main cause. What is too short to see is summed up, as a height.",
    rows.some((row) => row.width > 1) && "A row that holds several resources is full when all are busy.",
    "Chips and replicas that do the same as another have no rows.",
    steps === 1 &&
      rounds > 1 &&
      `It shows the ${rounds} rounds that reach a steady state; the result is the last.`,
    steps === 1 &&
      results.tokens_per_round &&
      `A round yields ${number(results.tokens_per_round)} tokens, and the result is for one.`,
  ]);
}

/** Calls back with the ends of a range that is dragged out, and with the pointer, as shares of the plot's width. */
function listen(chart, { select, hover, wheel }) {
  const placeOf = (event) => {
    const svg = chart.plot.querySelector("svg");
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(
      svg.querySelector(":scope > g").getScreenCTM().inverse(),
    );
    return { share: point.x / width, y: point.y };
  };
  const band = element("div", { className: "selection", hidden: true });
  chart.append(band);
  let pressed;
  chart.plot.onpointerdown = (event) => {
    pressed = { ...placeOf(event), clientX: event.clientX };
    chart.plot.setPointerCapture(event.pointerId);
  };
  chart.plot.onpointermove = (event) => {
    if (!pressed) return showTip(event, hover(placeOf(event)));
    const box = chart.plot.getBoundingClientRect();
    const [left, span] = [
      Math.min(pressed.clientX, event.clientX),
      Math.abs(event.clientX - pressed.clientX),
    ];
    band.style.cssText = `left:${left}px;width:${span}px;top:${box.top}px;height:${box.height}px`;
    band.hidden = false;
  };
  chart.plot.onpointerup = chart.plot.onpointercancel = (event) => {
    if (pressed && event.type === "pointerup" && Math.abs(event.clientX - pressed.clientX) > 3)
      select(...[pressed, placeOf(event)].map(({ share }) => clamp(share, 0, 1)).sort((a, b) => a - b));
    pressed = null;
    band.hidden = true;
  };
  chart.plot.onpointerleave = (event) => showTip(event);
  chart.plot.onwheel = (event) => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    wheel(clamp(placeOf(event).share, 0, 1), 1.01 ** clamp(event.deltaY, -40, 40));
  };
}

export function timelineFigure(run) {
  const end = run.timeline.end_s;
  const rows = layOut(readRows(run.timeline).filter(({ blocks }) => blocks.length > 0));
  if (rows.length === 0 || !(end > 0)) return null;
  let [from, to] = [0, end];

  /** The new window's ends are shares of the present one. */
  function show(left, right) {
    const span = clamp((right - left) * (to - from), Math.min(Math.max(1e-9, end * 1e-11), end), end);
    from = clamp(from + left * (to - from), 0, end - span);
    to = from + span;
    chart.redraw();
  }
  function hover({ share, y }) {
    const row = rows.find(({ top, pitch }) => y >= top && y < top + pitch);
    if (!row) return null;
    const time = from + share * (to - from);
    const near = (slack) => within(row, time - slack, time + slack).at(-1);
    return tipOf(row, share >= 0 && share <= 1 ? (near(0) ?? near((to - from) / width)) : null);
  }

  const controls = [
    button("Zoom in", () => show(0.25, 0.75), "Or Ctrl and the wheel"),
    button("Zoom out", () => show(-0.5, 1.5)),
    button("Earlier", () => show(-0.5, 0.5)),
    button("Later", () => show(0.5, 1.5)),
    button("All", () => show(0, Infinity)),
  ];
  const build = () => ({
    spec: timelineChart(rows, from, to),
    rows: () => rows.flatMap((row) => within(row, from, to).map((block) => csvRow(row, block))),
    caption: captionOf(run, rows),
  });
  const chart = figure(run.titled("Timeline"), build, { controls, wide: true });
  chart.plot.classList.add("zooms");
  listen(chart, {
    select: show,
    hover,
    wheel: (at, factor) => show(at - at * factor, at + (1 - at) * factor),
  });
  return chart;
}
