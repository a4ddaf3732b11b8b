export const sum = (values) => values.reduce((total, value) => total + value, 0);

// Spreading a long list into Math.max overflows the stack.
export const most = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
export const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);

export const distinct = (values) => [...new Set(values)];

/** Lists of cells as objects with these keys. */
export const records = (rows, keys) =>
  rows.map((row) => Object.fromEntries(keys.map((key, index) => [key, row[index]])));

export const geometricMean = (values) => Math.exp(sum(values.map(Math.log)) / values.length);

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** The values by key, as [key, values] in order of first appearance. */
export function groups(values, keyOf) {
  const found = new Map();
  for (const value of values) {
    const key = keyOf(value);
    if (!found.has(key)) found.set(key, []);
    found.get(key).push(value);
  }
  return [...found];
}
