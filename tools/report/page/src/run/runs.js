import { element, collapsed, grid, section } from "../dom.js";
import { answer, comparison } from "./answer.js";
import { causesFigure } from "./causes.js";
import { chipsFigure } from "./chips.js";
import { floorFigure } from "./floor.js";
import { linksFigure } from "./links.js";
import { memoryFigures } from "./memory.js";
import { operatorsFigure, rooflineFigure } from "./operators.js";
import { packetFigures } from "./packets.js";
import { timelineFigure } from "./timeline.js";

/** A section for each topic, with a chart of each run in it. */
export function runSections(traces, baseline) {
  const alone = traces.length === 1;
  const runs = traces.map((run) => ({
    ...run,
    titled: (title) => (alone ? title : `${title}: ${run.label}`),
  }));
  const topic = (title, ...makers) => {
    const figures = makers.flatMap((make) => runs.flatMap((run) => make(run) || []));
    return figures.length > 0 && section(title, grid(figures));
  };
  const scenario = (run) => collapsed(run.label, element("pre", {}, run.scenario));
  const causes = causesFigure(runs);
  return [
    ...(alone ? answer(runs[0], causes) : comparison(runs, baseline, causes)),
    topic("Placement", floorFigure, chipsFigure, linksFigure),
    topic("Schedule", timelineFigure),
    topic("Packets", packetFigures),
    topic("Memory", memoryFigures),
    topic("Operators", rooflineFigure, operatorsFigure),
    section(
      "Resolved scenario",
      alone ? element("pre", { className: "scenario" }, runs[0].scenario) : runs.map(scenario),
    ),
  ];
}
