import { clamp } from "./lists.js";

const prefixes = ["p", "n", "µ", "m", "", "k", "M", "G", "T", "P", "E"];

/** The lowest and highest power of a thousand that each unit takes. Other units take no prefix. */
const powers = new Map([
  ["s", [-4, 0]],
  ["J", [-4, 3]],
  ["W", [-1, 3]],
  ["Hz", [0, 4]],
  ["B", [0, 6]],
  ["B/s", [0, 6]],
  ["FLOP", [0, 6]],
  ["FLOP/s", [0, 6]],
]);

/** The multiple of a base unit in which a value reads best. */
export function unitFor(value, unit = "") {
  if (unit === "%") return { size: 0.01, name: unit };
  if (unit === "m²") return { size: 1e-6, name: "mm²" };
  if (!powers.has(unit) || !value) return { size: 1, name: unit };
  const power = clamp(Math.floor(Math.log10(Math.abs(value.toPrecision(3))) / 3), ...powers.get(unit));
  return { size: 1000 ** power, name: prefixes[power + 4] + unit };
}

const formats = new Map();

/** So many significant digits, but all of those before the point. */
export function number(value, digits = 3) {
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-4)) return value.toExponential(2).replace(/\.?0+e/, "e");
  const kept = Math.max(digits, Math.floor(Math.log10(size)) + 1);
  if (!formats.has(kept)) formats.set(kept, new Intl.NumberFormat("en", { maximumSignificantDigits: kept }));
  return formats.get(kept).format(value).replace("-", "−");
}

export function quantity(value, unit = "") {
  if (typeof value !== "number") return String(value ?? "");
  if (unit === "%") return percent(value);
  const { size, name } = unitFor(value, unit);
  return number(value / size) + (name === "" || name === "×" ? name : ` ${name}`);
}

export const percent = (share) =>
  `${Math.abs(share) < 1e-6 ? 0 : number(100 * share, Math.abs(share) < 0.1 ? 2 : 3)}%`;

/** The parts that are there, as one text. */
export const joined = (separator, parts) => parts.filter(Boolean).join(separator);

export const counted = (count, thing) => `${number(count)} ${thing}${count === 1 ? "" : "s"}`;

const metrics = new Map([
  ["time_s", ["Time", "s"]],
  ["bound_time_s", ["Bound of the mapping", "s"]],
  ["hardware_bound_s", ["Bound of the hardware", "s"]],
  ["tokens_per_s", ["Throughput", "tokens/s"]],
  ["tokens_per_s_per_user", ["Rate per user", "tokens/s"]],
  ["samples_per_s", ["Sample rate", "samples/s"]],
  ["ttft_s", ["Time to first token", "s"]],
  ["mean_latency_s", ["Mean latency", "s"]],
  ["flops", ["Model work", "FLOP"]],
  ["flops_per_s", ["Compute rate", "FLOP/s"]],
  ["delivered_flops_per_s", ["Delivered rate", "FLOP/s"]],
  ["allocation_ratio", ["Allocation ratio", "%"]],
  ["load_balance", ["Load balance", "1 is even"]],
  ["arithmetic_intensity", ["Arithmetic intensity", "FLOP/B"]],
  ["expected_error", ["Expected error", "%"]],
  ["off_chip_bytes", ["Off-chip traffic", "B"]],
  ["power_w", ["Power", "W"]],
  ["energy_j", ["Energy", "J"]],
  ["energy_per_token_j", ["Energy per token", "J"]],
  ["area_m2", ["Area", "m²"]],
  ["cost_usd", ["Cost", "USD"]],
  ["chips", ["Chips", ""]],
  ["sections", ["Sections", ""]],
]);

const patterns = [
  [/^time_by_cause\.(.*)/, "Time in", "s"],
  [/^peak_memory_bytes\.(.*)/, "Peak use of", "B"],
  [/^allocation_by_unit\.(.*)/, "Allocation of", "%"],
];

/** What a key of a result is called on an axis, and its base unit. */
export function axisOf(key) {
  if (metrics.has(key)) return { title: metrics.get(key)[0], unit: metrics.get(key)[1] };
  for (const [pattern, title, unit] of patterns) {
    if (pattern.test(key)) return { title: `${title} ${key.match(pattern)[1]}`, unit };
  }
  return { title: key, unit: key.includes("bytes") ? "B" : "" };
}

export const isNamedMetric = (key) => metrics.has(key) || patterns.some(([pattern]) => pattern.test(key));

/** A result's metric as text. */
export const metricText = (key, value) => quantity(value, key === "load_balance" ? "" : axisOf(key).unit);
