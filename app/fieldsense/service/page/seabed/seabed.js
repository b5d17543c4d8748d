// A seabed map with its legend, the names of its acoustic classes, and its settings.

import { answer, el, muted, stack, table } from "../shared/dom.js";
import { decimalField, form, selectField, textField, wholeField } from "../shared/fields.js";
import { counted, figure, percent, whole } from "../shared/format.js";
import { mapLayers } from "./layers.js";

const UNKNOWN = 0;
// Where more than this is unknown, a class that is missing from the map may well lie in that part.
const MOST_UNKNOWN_FOR_ABSENCE = 0.05;
const LONGEST_NAME = 100;
const CLASSES = [
  ["", "Automatic"],
  ["model", "The model's"],
  ["acoustic", "Acoustic"],
];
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

const bySize = (classes) =>
  classes.filter((each) => each.pixels).sort((one, other) => other.share - one.share);
const isUnnamed = ({ label, clusters }) => clusters && label === `acoustic class ${clusters[0]}`;

export function mapHeadline({ classes }) {
  const found = bySize(classes);
  const unnamed = found.filter(isUnnamed).length;
  if (unnamed) return `${unnamed} acoustic ${unnamed === 1 ? "class" : "classes"} to name`;
  return `${percent(found[0].share)} ${found[0].label}`;
}

export function mapView(job) {
  const { reply } = job;
  const layers = mapLayers(job.name, reply.preview);
  const details = reply.basis === "acoustic" ? namingForm(job, layers.show) : legend(reply);
  const beside = reply.basis === "acoustic" && reply.preview.width < 2 * reply.preview.height;
  return [
    answer(mapHeadline(reply), facts(reply)),
    el("div", { class: beside ? "seabed beside" : "seabed" }, layers.node, details),
  ];
}

function facts({ width, height, tile, crs, basis, sidescan, pixel_size_m: size }) {
  const ground = size && `${whole(width * size[1])} × ${whole(height * size[0])} m`;
  const parts = [
    sidescan?.lines > 1 && counted(sidescan.lines, "line"),
    ground || `${whole(width)} × ${whole(height)} pixels`,
    crs?.startsWith("EPSG:") && crs,
    basis === "model" && `classified in tiles of ${tile} pixels`,
  ];
  return `${parts.filter(Boolean).join(", ")}.`;
}

const key = (colour, content) =>
  el("span", { class: "key" }, el("span", { class: "swatch", style: { background: colour } }), content);
const areaHeading = ({ area_unit: unit }) => (unit === "m2" ? "Area, m²" : "Area, pixels");
const sizes = ({ area, share }) => [area < 100 ? figure(area) : whole(area), percent(share)];

function legend(reply) {
  const { classes } = reply;
  const rows = bySize(classes).map((each) => [
    key(each.colour, each.label),
    ...sizes(each),
    each.confidence === null ? "–" : percent(each.confidence),
  ]);
  const absent = classes.filter((each) => !each.pixels && each.value !== UNKNOWN).map((each) => each.label);
  const mostlyKnown = classes.find((each) => each.value === UNKNOWN).share <= MOST_UNKNOWN_FOR_ABSENCE;
  return stack(
    table(["Class", areaHeading(reply), "Share", "Confidence"], rows),
    mostlyKnown && absent.length > 0 && el("small", {}, `Not found: ${absent.join(", ")}.`),
  );
}

/** The names go to the service, so that every download has them too. */
function namingForm(job, show) {
  const classes = job.reply.classes.filter((each) => each.pixels);
  const nameField = (each) =>
    el("input", {
      name: `clusters ${each.clusters}`,
      value: isUnnamed(each) ? "" : each.label,
      placeholder: `Class ${each.clusters.join(", ")}`,
      "aria-label": `Name of class ${each.clusters.join(", ")}`,
      maxlength: LONGEST_NAME,
      autocomplete: "off",
      onfocus: () => show(each.colour),
      onblur: () => show(),
    });
  const rows = classes.map((each) => [
    key(each.colour, each.clusters ? nameField(each) : each.label),
    ...sizes(each),
  ]);
  const apply = (typed) => {
    const named = classes.flatMap(({ clusters = [] }) => {
      const name = typed[`clusters ${clusters}`]?.trim();
      return name ? clusters.map((number) => `${number}=${name}`) : [];
    });
    job.run({ class_name: named });
  };
  return stack(
    muted("Click a name to see its class alone. Classes with the same name become one."),
    form("Apply names", table(["Name", areaHeading(job.reply), "Share"], rows), apply),
  );
}

/** Pairs of a format that the map can be saved in, and its button's words. */
export function mapFormats({ reply }) {
  const image = reply.bounds ? ["backscatter", "Sonar mosaic"] : ["corrected", "Corrected image"];
  return [
    ["csv", "CSV"],
    ["geotiff", "GeoTIFF"],
    ["gpkg", "GeoPackage"],
    ["geojson", "GeoJSON"],
    ["png", "PNG"],
    ...(reply.sidescan ? [image] : []),
  ];
}

export function mapFields({ name, options, reply, lines }) {
  const isXtf = lines || /\.xtf$/i.test(name);
  const metres = (field, label, placeholder) =>
    decimalField(field, label, { unit: "m", value: options[field], placeholder });
  const size = reply?.pixel_size_m && figure(reply.pixel_size_m[1]);
  const acoustic = reply?.basis === "acoustic";
  return [
    selectField("classes", "Classes", CLASSES, options.classes),
    acoustic
      ? wholeField("clusters", "How many", { value: options.clusters, placeholder: 8, min: 2, max: 24 })
      : wholeField("tile", "Tile side", { unit: "pixels", value: options.tile, placeholder: reply?.tile }),
    (isXtf || !reply?.crs) && metres("pixel_size", "Pixel size", size),
    ...(isXtf
      ? [
          textField("crs", "Coordinate system", { value: options.crs, placeholder: reply?.crs ?? "EPSG:…" }),
          metres("layback", "Layback", "As logged"),
          wholeField("channel_pair", "Channel pair", { value: options.channel_pair, placeholder: 1 }),
        ]
      : [
          selectField("waterfall", "The image is", WATERFALLS, options.waterfall),
          selectField("pings", "Raw pings are", PINGS, options.pings),
        ]),
    // Other settings give other clusters, which the old names would not fit.
    el("input", { type: "hidden", name: "class_name", value: "" }),
    options.class_name?.length > 0 &&
      el("small", { class: "whole-line" }, "Applying draws the classes anew, without their names."),
  ];
}
