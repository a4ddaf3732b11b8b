import { sum } from "../lists.js";
import { barChart } from "./bars.js";
import { causes } from "./theme.js";

/** A series for each cause that occurs in `times`, which is by category and then by cause. */
export const causeSeries = (times) =>
  causes
    .map((cause, index) => ({ ...cause, values: times.map((own) => own[index]) }))
    .filter(({ values }) => values.some((value) => value > 0));

/** Bars of equal length, split by cause. */
export const causeShares = (categories, times) =>
  barChart({
    categories,
    series: causeSeries(times.map((own) => own.map((time) => time / (sum(own) || 1)))),
    axis: { title: "Share of the time", unit: "%", domain: [0, 1] },
    totals: false,
    width: 330,
  });
