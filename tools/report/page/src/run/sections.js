import { axisPart } from "../charts/axis.js";
import { busyShades, outline } from "../charts/shades.js";
import { compose, layer } from "../charts/theme.js";
import { counted, number, percent } from "../format.js";
import { groups, most } from "../lists.js";

const mostShown = 24;
const width = 330;

/** Sections take the chip in turn, so each has a row, along which its operators share the units. */
export function sectionsChart({ machine, floor }, regions) {
  const all = groups(
    regions.filter(({ sectionId }) => sectionId >= 0),
    ({ sectionId }) => sectionId,
  ).map(([, own]) => ({ name: own[0].section, regions: own, longest: most(own.map(({ busy }) => busy)) }));
  const sections = all.toSorted((a, b) => b.longest - a.longest).slice(0, mostShown);
  const rects = sections.flatMap((section, row) =>
    section.regions.map(({ name, x, width: units, busy, memoryUnits }) => ({
      x,
      x2: x + units,
      y: row - 0.4,
      y2: row + 0.4,
      fill: busy / (section.longest || 1),
      tooltip: [
        `${name} in ${section.name}`,
        `${counted(units, machine.compute_unit)}${machine.memory_unit && `, ${counted(memoryUnits, machine.memory_unit)}`}`,
        `Busy for ${percent(busy)} of the step`,
      ].join("\n"),
    })),
  );
  const names = sections.flatMap((section, row) =>
    section.regions
      .map(({ name, x, width: units }) => ({
        x: x + units / 2,
        y: row,
        text: name.replace(/^.*layer\.|^(for|back)ward\./, ""),
        units,
      }))
      .filter(
        ({ text, units }) =>
          section.regions.length > 1 && (units / machine.pes) * width > 4.9 * text.length + 2,
      )
      .map(({ x, y, text }) => ({ x, y, text })),
  );
  const height = Math.max(17 * sections.length, 130);
  return {
    spec: compose(
      width,
      height,
      axisPart("x", { title: `${machine.compute_unit}s of the chip`, domain: [0, machine.pes] }, [], width),
      axisPart(
        "y",
        {
          categories: sections.map(({ name }) => name.replace(/\blayer\./g, "")),
          down: true,
          labelWidth: 215,
        },
        [],
        height,
      ),
      busyShades([1], "bottom"),
      layer("regions", "rect", rects, { stroke: outline, strokeWidth: 0.5 }, { fill: "busy" }),
      layer("names", "text", names, { align: "center", baseline: "middle", fontSize: 9 }),
    ),
    rows: () =>
      regions.map(({ section, name, x, width: units, memoryUnits, busy }) => ({
        section,
        name,
        first_unit: x,
        units,
        memory_units: memoryUnits,
        busy_share: busy,
      })),
    caption:
      `${number(sections.length)} of ${counted(floor.sections, "section")}, the longest first. ` +
      "An operator is as dark as it is busy, beside the busiest of its section.",
  };
}
