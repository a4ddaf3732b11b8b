// What a sweep varies. Axes that are zipped move together, and so make one dimension.
import { groups } from "../lists.js";

/** "system.memory.hbm.bandwidth" is "hbm.bandwidth" in a legend. */
const shortKey = (key) => key.replace(/^(workload|mapping|system|model)\.(memory\.)?(?=.)/, "");

const titles = new Map([
  ["workload.batch", "Batch size"],
  ["workload.seq_len", "Sequence length (tokens)"],
  ["workload.output_len", "Output length (tokens)"],
  ["model.hidden", "Hidden size"],
  ["mapping.dp", "Data-parallel ways"],
  ["mapping.tp", "Tensor-parallel ways"],
  ["mapping.pp", "Pipeline stages"],
]);

/** A swept key as a paper would have it on an axis: "HBM bandwidth". */
export const titleOf = (key) =>
  titles.get(key) ??
  shortKey(key)
    .replace(/[._]/g, " ")
    .replace(/\b(pe|hbm|ddr|dram|kv)\b/g, (word) => word.toUpperCase())
    .replace(/\bnoc\b/, "NoC")
    .replace(/^./, (letter) => letter.toUpperCase());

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
