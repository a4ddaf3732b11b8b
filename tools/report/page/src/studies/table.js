import { element, collapsed, note, table } from "../dom.js";
import { csvButton } from "../figure.js";
import { number } from "../format.js";

/** A study's rows as objects. A column in which all rows agree came as one value. */
export const rowsOf = ({ rows, columns }) =>
  Array.from({ length: rows }, (_, row) =>
    Object.fromEntries(columns.map(([name, values]) => [name, Array.isArray(values) ? values[row] : values])),
  );

const mostListed = 300;

/** The first rows as a table of [heading, textOf] columns, and a button that saves all of them whole. */
export const listing = (title, rows, columns) =>
  element(
    "div",
    { className: "listing" },
    collapsed(
      title,
      table(
        columns.map(([heading]) => heading),
        rows.slice(0, mostListed).map((row) => columns.map(([, textOf]) => textOf(row))),
      ),
      rows.length > mostListed &&
        note(`These are the first ${mostListed} of ${number(rows.length)}. The CSV has all.`),
    ),
    csvButton(title, () => rows),
  );
