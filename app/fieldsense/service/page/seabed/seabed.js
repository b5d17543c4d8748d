// A seabed map over its image, with the legend and the area of each class.

import { button, el, table } from "../shared/dom.js";
import { selectField, wholeField } from "../shared/fields.js";
import { figure, percent, whole } from "../shared/format.js";

const UNKNOWN = 0;
const FIRST_OPACITY = 50;
const TALLEST_REM = 30;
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

const largest = (classes) => classes.reduce((best, each) => (each.share > best.share ? each : best));

export function mapHeadline({ classes }) {
  const { label, share } = largest(classes);
  return `${percent(share)} ${label}`;
}

export function mapView({ name, reply }) {
  const { preview, classes } = reply;
  const overlay = el("img", {
    src: preview.map,
    alt: "The map of classes",
    class: "overlay",
    style: { opacity: FIRST_OPACITY / 100 },
  });
  const fitted = { maxWidth: `${(TALLEST_REM * preview.width) / preview.height}rem` };
  const layers = el(
    "div",
    { class: "layers", style: fitted },
    el("img", { src: preview.image, alt: name }),
    overlay,
  );
  const frame = el("div", { class: "map", tabindex: 0, role: "group", "aria-label": "Map" }, layers);
  const zoom = button(
    "Zoom in",
    () => {
      const zoomed = zoom.textContent === "Zoom in";
      Object.assign(
        layers.style,
        zoomed ? { width: `${3 * layers.clientWidth}px`, maxWidth: "none" } : { width: "", ...fitted },
      );
      frame.scrollTo(
        (frame.scrollWidth - frame.clientWidth) / 2,
        (frame.scrollHeight - frame.clientHeight) / 2,
      );
      zoom.textContent = zoomed ? "Zoom out" : "Zoom in";
    },
    { class: "small" },
  );
  const oninput = (event) => (overlay.style.opacity = event.target.value / 100);
  const slider = el(
    "label",
    { class: "slider" },
    "Map opacity",
    el("input", { type: "range", value: FIRST_OPACITY, oninput }),
  );
  const facts = `${whole(reply.width)} × ${whole(reply.height)} pixels, classified in tiles of ${reply.tile}.`;
  const absent = classes.filter((each) => !each.pixels && each.value !== UNKNOWN).map((each) => each.label);
  return [
    el("div", {}, el("p", { class: "answer" }, mapHeadline(reply)), el("p", { class: "muted" }, facts)),
    el("div", { class: "stack tight" }, frame, el("div", { class: "row" }, slider, zoom)),
    el(
      "div",
      { class: "stack tight" },
      legend(reply),
      absent.length > 0 && el("small", {}, `Not found: ${absent.join(", ")}.`),
    ),
  ];
}

function legend({ classes, area_unit: unit }) {
  const squareMetres = (area) => (area < 100 ? figure(area) : whole(area));
  const row = ({ label, colour, area, share, confidence }) => [
    el("span", { class: "key" }, el("span", { class: "swatch", style: { background: colour } }), label),
    unit === "m2" ? squareMetres(area) : whole(area),
    percent(share),
    confidence === null ? "–" : percent(confidence),
  ];
  const bySize = classes.filter((each) => each.pixels).sort((one, other) => other.share - one.share);
  return table(
    ["Class", unit === "m2" ? "Area, m²" : "Area, pixels", "Share", "Confidence"],
    bySize.map(row),
  );
}

/** Pairs of a format that the map can be saved in, and its button's words. */
export function mapFormats({ reply }) {
  return [
    ["csv", "CSV"],
    ["geotiff", "GeoTIFF"],
    ["png", "PNG"],
    ...(reply.sidescan ? [["corrected", "Corrected image"]] : []),
  ];
}

export function mapFields({ name, options, reply }) {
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
