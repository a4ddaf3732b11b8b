import { theme } from "./charts/theme.js";
import { toCsv } from "./csv.js";
import { button, element } from "./dom.js";

/** Shows a text beside the pointer; without a text, hides it. */
export function showTip(event, text) {
  const tip = document.getElementById("tooltip");
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = `${Math.max(Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20), 0)}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4)}px`;
}

function save(title, extension, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  const name = title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["figure"];
  element("a", { href, download: `${name.join("-")}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const csvButton = (title, rows) =>
  button("CSV", () => save(title, "csv", "text/csv", toCsv(rows())), "Save the data, in SI base units");

// Charts are drawn one by one from the top, so that the first show while the rest are on their way.
let queue = Promise.resolve();
let queued = 0;

function enqueue(draw) {
  document.body.ariaBusy = ++queued > 0;
  queue = queue
    .then(draw)
    .catch(console.error)
    .then(() => (document.body.ariaBusy = --queued > 0))
    .then(
      () =>
        new Promise((resume) => {
          // Unlike a timer, a message is not slowed down in a hidden tab.
          const channel = new MessageChannel();
          channel.port1.onmessage = resume;
          channel.port2.postMessage(null);
        }),
    );
}

/**
 * A chart with its title, caption and buttons. `build` gives { spec, rows, caption }: a Vega specification, a
 * function that gives the rows of its CSV, and a text. It runs again when a control changes, or on `redraw()`.
 */
export function figure(title, build, { controls = [], wide = false } = {}) {
  const plot = element("div", { className: "plot" });
  const caption = element("figcaption");
  let chart, view, isDue;

  async function draw() {
    isDue = false;
    chart = build();
    const container = element("div");
    const next = new vega.View(vega.parse(chart.spec, theme), { renderer: "svg", container });
    await next.tooltip((handler, event, item, text) => showTip(event, text)).runAsync();
    view?.finalize();
    view = next;
    plot.replaceChildren(container);
    caption.textContent = chart.caption ?? "";
  }
  function redraw() {
    if (!isDue) enqueue(draw);
    isDue = true;
  }
  async function saveSvg() {
    // XML has no way to write these characters, not even escaped.
    // eslint-disable-next-line no-control-regex
    const svg = (await view.toSVG()).replace(/[\0-\x08\v\f\x0e-\x1f\ufffe\uffff]/g, "\ufffd");
    save(title, "svg", "image/svg+xml", svg.toWellFormed());
  }

  redraw();
  const header = element(
    "header",
    {},
    element("h3", {}, title),
    button("SVG", saveSvg, "Save the chart"),
    csvButton(title, () => chart.rows()),
  );
  const bar = controls.length > 0 && element("div", { className: "controls", onchange: redraw }, controls);
  const node = element("figure", { className: wide ? "wide" : "" }, header, bar, plot, caption);
  return Object.assign(node, { plot, redraw });
}
