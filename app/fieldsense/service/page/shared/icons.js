// Line drawings on a grid of 24.

import { svg } from "./dom.js";

const PATHS = {
  birdsong:
    "M3 20 13 7a3.5 3.5 0 0 1 6.5 1L22 9l-2.5 1v1a7 7 0 0 1-7 7H4.5M9 14.5c3 0 5-1.5 5.5-4M11 18v3m4-3.5V21M16.5 8h.01",
  targets:
    "M12 2.5c1 0 1.5 1.5 1.5 3v4l7.5 4.5v2l-7.5-2v4l2.5 2v1.5l-4-1-4 1V20l2.5-2v-4L3 16v-2l7.5-4.5v-4c0-1.5.5-3 1.5-3z",
  emotion:
    "M5 4h14a2 2 0 0 1 2 2v9a2 2 0 0 1-2 2h-8l-4 4v-4H5a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2zm3 5.5v2M12 7.5v6m4-4v2",
  sediment:
    "M3 6q2.25-2.5 4.5 0T12 6t4.5 0T21 6M3 12q2.25-2.5 4.5 0T12 12t4.5 0 4.5 0M3 20h18M6 20a2.5 3 0 0 1 5 0m3 0a2 2 0 0 1 4 0",
  mangrove: "M4 21c1-5 5-9 11-12M6.5 16C3 9 9 4 20 3.5c1 10-4 17-13.5 12.5",
  wastewater: "M12 3c3 4 6.5 7.5 6.5 11.5a6.5 6.5 0 0 1-13 0C5.5 10.5 9 7 12 3zM9 15a3 3 0 0 0 3 3",
  microphone: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zm-3.5 5a6.5 6.5 0 0 0 13 0M12 17.5V21",
  download: "M12 4v11m-4.5-4.5L12 15l4.5-4.5M5 20h14",
  play: "M8 5v14l11-7z",
  close: "M6 6l12 12M18 6 6 18",
  chevron: "m9 6 6 6-6 6",
};

export function icon(name) {
  return svg(
    "svg",
    { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg("path", { d: PATHS[name] }),
  );
}
