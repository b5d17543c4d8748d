// The options for recordings and sonar.

import { button, disclosure, el } from "../shared/dom.js";
import { canScan, takesSpecies } from "../shared/domains.js";
import { decimalField, decimalIn, form, selectField, textField, wholeField } from "../shared/fields.js";

const SCAN_WORDS = { audio: "Timeline", image: "Map" };
const WATERFALLS = [
  ["", "A mosaic"],
  ["two-sided", "Raw, track in the middle"],
  ["one-sided", "Raw, track on the left"],
  ["port", "Raw, track on the right"],
];
const PINGS = [
  ["", "Rows"],
  ["columns", "Columns"],
];

export function modeSwitch(job) {
  if (!canScan(job.card) || !job.mode) return null;
  const choice = (mode, text) =>
    button(text, () => mode === job.mode || job.run({}, mode), {
      name: mode,
      "aria-pressed": String(mode === job.mode),
    });
  const choices = [choice("predict", "One answer"), choice("scan", SCAN_WORDS[job.card.input])];
  return el("div", { class: "switch", role: "group", "aria-label": "Kind of result" }, choices);
}

export function scanSettings(job) {
  const { card, options } = job;
  const species =
    takesSpecies(card) &&
    textField("species", "Only these species", { value: options.species, placeholder: "Names, with commas" });
  const fields =
    job.mode === "scan"
      ? [card.input === "audio" ? recordingFields(job) : sonarFields(job), species]
      : species;
  const apply = ({ confidence, overlap, ...others }) => {
    const threshold = confidence ? confidence / 100 : undefined;
    job.run({ ...others, threshold, overlap: decimalIn(overlap) });
  };
  return fields && disclosure("settings", "Settings", form("Apply", fields, apply));
}

function recordingFields({ options, reply }) {
  const asPercent = (share) => (share === undefined ? undefined : Math.round(100 * share));
  return [
    wholeField("confidence", "Least confidence", {
      unit: "%",
      max: 100,
      value: asPercent(options.threshold),
      placeholder: asPercent(reply?.threshold),
    }),
    decimalField("overlap", "Window overlap", { unit: "s", value: options.overlap, placeholder: 0 }),
    wholeField("channel", "Channel", { value: options.channel, placeholder: "All" }),
  ];
}

function sonarFields({ name, options, reply }) {
  return [
    wholeField("tile", "Tile side", { unit: "pixels", value: options.tile, placeholder: reply?.tile }),
    /\.xtf$/i.test(name)
      ? wholeField("channel_pair", "Channel pair", { value: options.channel_pair, placeholder: 1 })
      : [
          selectField("waterfall", "The image is", WATERFALLS, options.waterfall),
          selectField("pings", "Raw pings are", PINGS, options.pings),
        ],
  ];
}
