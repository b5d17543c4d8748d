// Line drawings on a grid of 24.

import { svg } from "./dom.js";

const PATHS = {
  microphone: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zm-3.5 5a6.5 6.5 0 0 0 13 0M12 17.5V21",
  download: "M12 4v11m-4.5-4.5L12 15l4.5-4.5M5 20h14",
  play: "M8 5v14l11-7z",
  close: "M6 6l12 12M18 6 6 18",
  chevron: "m9 6 6 6-6 6",
};

export const icon = (name) => drawing(PATHS[name]);

export function drawing(path) {
  return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: path }));
}
