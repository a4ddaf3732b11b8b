import { element } from "./dom.js";
import { runSections } from "./run/runs.js";
import { benchSections } from "./studies/bench.js";
import { sweepSections } from "./studies/sweep.js";
import { validationSections } from "./studies/validation.js";

const { version, files, baseline } = JSON.parse(document.getElementById("data").textContent);
const ofKind = (kind) => files.filter((file) => file.kind === kind);
const together = (kind) => (ofKind(kind).length > 0 ? [ofKind(kind)] : []);

// Traces lie side by side, and benches share their charts.
const articles = [
  ...together("trace").map((runs) => runSections(runs, baseline)),
  ...ofKind("sweep").map((sweep) => sweepSections(sweep, baseline)),
  ...together("bench").map(benchSections),
  ...ofKind("validation").map(validationSections),
];

document.title = `${files.map(({ label }) => label).join(", ")} · dfsim`;
document.getElementById("version").textContent = version;
document.querySelector("main").append(...articles.map((parts) => element("article", {}, parts)));

document.querySelectorAll(articles.length > 1 ? "h1" : "h2").forEach((heading, index) => {
  heading.id = `part-${index + 1}`;
  document.querySelector("nav").append(element("a", { href: `#${heading.id}` }, heading.textContent));
});
