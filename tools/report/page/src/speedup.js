/** How much faster one result is than another. Rates come first, as they allow for a different amount of work. */
export function speedup(result, baseline) {
  const rate = ["tokens_per_s", "samples_per_s", "flops_per_s"].find(
    (key) => result[key] > 0 && baseline[key] > 0,
  );
  return rate ? result[rate] / baseline[rate] : baseline.time_s / result.time_s;
}
