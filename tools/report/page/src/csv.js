import { distinct } from "./lists.js";

/**
 * A spreadsheet takes a text that starts with one of =+-@ for a formula, even in quotes, but not after an
 * apostrophe. One that splits at semicolons or tabs sees a new cell after each of those.
 */
function cell(value) {
  if (typeof value === "number") return Number.isFinite(value) ? String(value) : "";
  const text = String(value ?? "").replace(/(^|[;\t\r\n])(?=[\s"]*[=+\-@])/g, "$1'");
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Objects as the rows of a table. The byte-order mark tells spreadsheets that it is UTF-8. */
export function toCsv(rows) {
  const columns = distinct(rows.flatMap(Object.keys));
  const lines = [columns, ...rows.map((row) => columns.map((column) => row[column]))];
  return "\uFEFF" + lines.map((line) => line.map(cell).join(",") + "\r\n").join("");
}
