// What a sweep varies. Axes that are zipped move together, and so make one dimension.
import { groups } from "../lists.js";

/** "system.memory.hbm.bandwidth" is "hbm.bandwidth" in a legend. */
const shortKey = (key) => key.replace(/^(workload|mapping|system|model)\.(memory\.)?(?=.)/, "");

function dimensionOf(axes, rows) {
  const varying = axes.filter(({ key }) => rows.some((row) => row[key] !== rows[0][key]));
  const textOf = (row, { key }) => (typeof row[key] === "number" ? `${shortKey(key)} ${row[key]}` : row[key]);
  return {
    axes: varying,
    name: varying.map(({ key }) => shortKey(key)).join(", "),
    isRandom: axes[0].kind === "random",
    /** Empty for a row whose case does not sweep it. */
    labelOf: (row) =>
      varying
        .filter(({ key }) => row[key] != null)
        .map((axis) => textOf(row, axis))
        .join(", "),
  };
}

export const dimensionsOf = ({ axes }, rows) =>
  groups(axes, (axis) => (axis.kind === "zip" ? "" : axis.key))
    .map(([, together]) => dimensionOf(together, rows))
    .filter((dimension) => dimension.axes.length > 0);

export const cases = { name: "case", labelOf: (row) => row.case ?? "" };

export const labelOf = (row, dimensions) =>
  dimensions
    .map((dimension) => dimension.labelOf(row))
    .filter(Boolean)
    .join(", ");
