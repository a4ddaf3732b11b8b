import { number, unitFor } from "../format.js";
import { distinct, least, most } from "../lists.js";

function powerOfTen(value) {
  const digits = String(Math.round(Math.log10(value)));
  return "10" + digits.replace("-", "⁻").replace(/\d/g, (digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit]);
}

/** The values themselves if they are a few doublings; else decades, with steps between them where they are few. */
function logTicks([low, high], values, room) {
  const own = distinct(values).sort((a, b) => a - b);
  const doubles = own.length > 2 && own.every((value) => Number.isInteger(Math.log2(value / own[0])));
  const decades = Math.log10(high / low);
  const steps = decades < 1 ? [1, 1.5, 2, 3, 5, 7] : decades < 2.6 && 3 * decades < room ? [1, 2, 5] : [1];
  const usual = [];
  for (let power = Math.floor(Math.log10(low)); power <= Math.log10(high); ++power)
    usual.push(...steps.map((step) => Number(`${step}e${power}`)));
  const ticks = doubles ? own : usual.filter((tick) => tick >= low && tick <= high);
  return ticks.filter((tick, index) => index % Math.ceil(ticks.length / room) === 0);
}

function linearTicks([low, high], room) {
  return vega.scale("linear")().domain([low, high]).ticks(room);
}

function domainOf({ log, unit, isShare, zero = true }, values, room) {
  const [low, high] = values.length > 0 ? [least(values), most(values)] : [1, 1];
  if (log) {
    const margin = Math.max((high / low) ** 0.05, 1.1);
    return [low / margin, high * margin];
  }
  const margin = 0.04 * (high - low || Math.abs(high) || 1);
  if (!zero) return [low >= 0 ? Math.max(low - margin, 0) : low - margin, high + margin];
  if ((unit === "%" || isShare) && high > 0.8 && high <= 1) return [0, 1.04];
  return vega
    .scale("linear")()
    .domain([Math.min(low, 0), Math.max(high, 0) + margin / 2])
    .nice(room)
    .domain();
}

/** Values suit a logarithmic axis if they span much, and most of them would crowd at the low end. */
export function suitsLog(values) {
  const sorted = distinct(values).sort((a, b) => a - b);
  const [low, middle, high] = [sorted[0], sorted[(sorted.length - 1) >> 1], sorted.at(-1)];
  return low > 0 && sorted.length > 2 && high >= 8 * low && middle - low < 0.3 * (high - low);
}

/**
 * The scale `name`, "x" or "y", and its axis of `length` pixels, for values in base units.
 * `axis` is { title, unit, log, zero, isShare, domain, ticks, grid }, or { title, categories } for values that are indices.
 */
export function axisPart(name, axis, values, length) {
  const room = Math.max(Math.round(length / (name === "x" ? 62 : 42)), 2);
  let { title, domain } = axis;
  let ticks, labels;
  if (axis.categories) {
    labels = axis.categories;
    ticks = labels.map((label, index) => index);
    domain = [-0.5, labels.length - 0.5];
  } else {
    domain ??= domainOf(axis, values, room);
    ticks = axis.log ? logTicks(domain, values, room + 2) : (axis.ticks ?? linearTicks(domain, room));
    if (ticks.length < 2) ticks = linearTicks(domain, 3);
    if (!axis.unit && values.every(Number.isInteger) && ticks.filter(Number.isInteger).length > 1)
      ticks = ticks.filter(Number.isInteger);
    const unit = unitFor(0.99 * most(ticks.map(Math.abs)), axis.unit);
    const shown = ticks.map((tick) => Number((tick / unit.size).toPrecision(14)));
    const inPowers =
      axis.log &&
      shown.every((tick) => /^1e/.test(tick.toExponential())) &&
      (shown[0] < 1e-3 || shown.at(-1) > 1e5);
    labels = shown.map((tick) => (inPowers ? powerOfTen(tick) : number(tick, 14)));
    if (unit.name) title += ` (${unit.name})`;
  }
  const slanted =
    name === "x" &&
    axis.categories &&
    6.5 * most(labels.map((label) => label.length)) > length / labels.length;
  const range = name === "x" ? [0, length] : axis.down ? [0, length] : [length, 0];
  return {
    scales: [
      { name, type: axis.log ? "log" : "linear", domain, range, zero: false },
      { name: `${name}Label`, type: "ordinal", domain: ticks, range: labels },
    ],
    axes: [
      {
        scale: name,
        orient: name === "x" ? "bottom" : "left",
        title,
        values: ticks,
        grid: axis.grid ?? !axis.categories,
        ticks: !(axis.categories && name === "y"),
        labelPadding: axis.categories ? 5 : 3,
        labelLimit: axis.labelWidth ?? 240,
        labelOverlap: axis.categories ? "parity" : true,
        tickRound: false,
        ...(slanted && { labelAngle: -35, labelAlign: "right" }),
        encode: { labels: { update: { text: { scale: `${name}Label`, field: "value" } } } },
      },
    ],
  };
}
