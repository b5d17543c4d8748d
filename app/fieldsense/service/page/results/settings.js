// The options for recordings and sonar.

import { placeFields } from "../models/all-birds.js";
import { mapFields } from "../seabed/seabed.js";
import { disclosure, segmented } from "../shared/dom.js";
import { canScan } from "../shared/domains.js";
import { decimalField, form, selectField, withDecimals } from "../shared/fields.js";

const SCAN_WORDS = { audio: "Timeline", image: "Map" };

export function modeSwitch(job) {
  if (!canScan(job.card) || !job.mode || job.lines) return null;
  const choices = [
    ["predict", "One answer"],
    ["scan", SCAN_WORDS[job.card.input]],
  ];
  return segmented("Kind of result", choices, job.mode, (mode) => job.switchTo(mode));
}

export function scanSettings(job) {
  const { card, options } = job;
  const scanFields = card.input === "audio" ? recordingFields : mapFields;
  const fields = [job.mode === "scan" && scanFields(job), placeFields(card, options)].flat().filter(Boolean);
  const apply = (values) => job.run(withDecimals(values, "overlap", "lat", "lon", "pixel_size", "layback"));
  return fields.length > 0 && disclosure("settings", "Settings", form("Apply", fields, apply));
}

function recordingFields({ options, reply }) {
  const numbered = Array.from({ length: reply?.channels ?? 0 }, (_, index) => [
    `${index + 1}`,
    `Channel ${index + 1}`,
  ]);
  const channels = [["", "Together"], ["each", "Each on its own"], ...numbered];
  return [
    decimalField("overlap", "Window overlap", { unit: "s", value: options.overlap, placeholder: 0 }),
    numbered.length > 1 && selectField("channel", "Channels", channels, options.channel),
  ];
}
