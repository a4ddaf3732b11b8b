/** An element with properties and children. Strings become text, never markup; false and null are left out. */
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(2).filter((child) => child != null && child !== false));
  return node;
}

export const button = (text, onclick, title = "") => element("button", { onclick, title }, text);

export const section = (title, ...children) => element("section", {}, element("h2", {}, title), ...children);

/** Charts that lie side by side where there is room. */
export const grid = (...figures) => element("div", { className: "grid" }, ...figures);

export const note = (...text) => element("p", { className: "note" }, ...text);

export const collapsed = (title, ...children) =>
  element("details", {}, element("summary", {}, title), ...children);

/** A labelled menu of [value, text] pairs, whose choice is its `value`. */
export function menu(label, choices, first = choices[0][0]) {
  const select = element(
    "select",
    {},
    choices.map(([value, text]) => element("option", { selected: value === first }, text)),
  );
  return Object.defineProperty(element("label", { hidden: choices.length < 2 }, label, select), "value", {
    get: () => choices[select.selectedIndex][0],
  });
}

export function table(header, rows) {
  const line = (tag, cells) =>
    element(
      "tr",
      {},
      cells.map((cell) => element(tag, {}, cell)),
    );
  const body = rows.map((cells) => line("td", cells));
  return element("div", { className: "scrolls" }, element("table", {}, header && line("th", header), body));
}
