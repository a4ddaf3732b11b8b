import { most } from "../lists.js";

export const outline = "#33546b";

/** A colour scale `name` from nothing to the highest of some shares, with its legend. Lightness alone orders it. */
function shades(name, range, title, shares, orient = "right") {
  if (shares.length === 0) return {};
  return {
    scales: [
      {
        name,
        type: "linear",
        domain: [0, Math.min(most(shares), 1) || 1],
        nice: 4,
        clamp: true,
        range,
        interpolate: "lab",
      },
    ],
    legends: [
      {
        fill: name,
        type: "gradient",
        title,
        titleLimit: 200,
        format: "~%",
        orient,
        direction: orient === "right" ? "vertical" : "horizontal",
        tickCount: 4,
        gradientLength: 170,
        labelOverlap: true,
        labelSeparation: 4,
        gradientThickness: 11,
        offset: 14,
      },
    ],
  };
}

export const busyShades = (shares, orient) => shades("busy", ["#f1f7fc", "#7db6de"], "Busy", shares, orient);
export const loadShades = (shares, orient) =>
  shades("load", ["#fdb863", "#d95508", "#4a1400"], "Link load", shares, orient);
