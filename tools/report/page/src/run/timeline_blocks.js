// The timeline's blocks: which lie in a window of time, and the shapes that they make there.
import { causes } from "../charts/theme.js";
import { sum } from "../lists.js";

const tick = 1e-12;

/** Rows whose blocks are objects in seconds. A block is one task or transfer, or the sum of `count` of them. */
export function readRows({ rows, names }) {
  const blockOf = ([start, length, critical, first, second]) => ({
    start: start * tick,
    end: (start + length) * tick,
    critical: critical === 1,
    ...(Array.isArray(second)
      ? { count: first, times: second.map((time) => time * tick) }
      : { count: 1, name: names[first], cause: second }),
  });
  return rows.map((row) => ({ ...row, blocks: row.blocks.map(blockOf) }));
}

export const within = (row, from, to) => row.blocks.filter(({ start, end }) => end >= from && start <= to);

export const timesOf = ({ times, cause, start, end }) =>
  times ?? causes.map((each, index) => (index === cause ? end - start : 0));

/** The share of a window for which a row's blocks keep it busy. */
export function busyShare(row, blocks, from, to) {
  const inside = ({ start, end, times }) => {
    const length = Math.min(end, to) - Math.max(start, from);
    return times && end > start ? (sum(times) * length) / (end - start) : length;
  };
  return Math.min(sum(blocks.map(inside)) / (to - from) / row.width, 1);
}

/**
 * Splits a row's blocks into those that are wide enough to draw by themselves, as { block, left, right } in
 * pixels, and for the others the share of each column of pixels that each cause takes. The last list of shares
 * is that of the critical path.
 */
export function rasterise(row, blocks, from, to, width) {
  const narrowest = 1.5;
  const perSecond = width / (to - from);
  const shares = [...causes, "critical"].map(() => new Float32Array(width));
  const spread = (into, left, right, density) => {
    for (let column = Math.floor(left); column < right; ++column)
      into[column] += density * (Math.min(right, column + 1) - Math.max(left, column));
  };
  const wide = [];
  for (const block of blocks) {
    const left = Math.max((block.start - from) * perSecond, 0);
    const right = Math.min((block.end - from) * perSecond, width);
    if (right <= left) continue;
    if (block.critical) spread(shares.at(-1), left, right, 1);
    if (block.times) {
      const full = (block.end - block.start) * row.width;
      block.times.forEach((time, cause) => time > 0 && spread(shares[cause], left, right, time / full));
    } else if (row.width === 1 && right - left >= narrowest) {
      wide.push({ block, left, right });
    } else {
      spread(shares[block.cause], left, right, 1 / row.width);
    }
  }
  return { wide, shares };
}

export const rounded = (pixels) => Math.round(pixels * 100) / 100;

/** The SVG path of columns that rise from `bottom`, with equal neighbours as one step. */
export function skyline(heights, bottom) {
  let path = "";
  let last = 0;
  for (let column = 0; column <= heights.length; ++column) {
    const height = heights[column] ?? 0;
    if (height === last) continue;
    path += last === 0 ? `M${column} ${rounded(bottom)}` : `H${column}`;
    path += `V${rounded(bottom - height)}${height === 0 ? "Z" : ""}`;
    last = height;
  }
  return path;
}

/** For each cause, the heights of it and the causes before it. Whatever ran at all gets one step. */
export function stacked(shares, height) {
  const steps = Math.max(Math.round(height), 4);
  const width = shares[0].length;
  const total = new Float32Array(width);
  const used = causes.map((cause, index) => shares[index].some((share) => share > 0));
  const sums = causes.map((cause, index) => {
    if (!used[index]) return null;
    for (let column = 0; column < width; ++column) total[column] += shares[index][column];
    return total.slice();
  });
  const heightOf = (share, column) => {
    const filled = Math.round((steps * share) / Math.max(total[column], 1));
    return (Math.max(filled, share > 0 && share === total[column] ? 1 : 0) * height) / steps;
  };
  return sums.map((own) => own?.map(heightOf));
}
