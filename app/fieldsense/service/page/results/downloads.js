// A result as files, or as a curl command. Each holds what the screen shows.

import { forecastRows } from "../forecast/forecast.js";
import { mapFormats } from "../seabed/seabed.js";
import { exportScans, send, storedKey } from "../shared/api.js";
import { button, disclosure, el, stack } from "../shared/dom.js";
import { icon } from "../shared/icons.js";
import { downloadButton, save, saveCsv, saveJson } from "../shared/saving.js";
import { shownScan } from "../sound/filter.js";

const SOUND_FORMATS = [
  ["csv", "CSV", "csv"],
  ["raven", "Raven", "selections.txt"],
  ["audacity", "Audacity", "labels.txt"],
];

/** The reply as the curl line gives it: filtered, and without what only the page needs. */
export function shownReply(job) {
  return job.mode === "scan" && job.card.input === "audio" ? shownScan(job) : job.reply;
}

export function savedReply(job) {
  const { preview, ...reply } = shownReply(job);
  return reply;
}

export function downloads(job) {
  const status = el("div", {});
  const named = (suffix) => `${job.file ? job.name.replaceAll("/", "_") : "reading"}.fieldsense.${suffix}`;
  const offer = (text, act) => downloadButton(text, status, act, job);
  const detections = ([format, text, suffix]) =>
    offer(text, async (request) =>
      save((await exportScans([shownScan(job)], format, request)).blob, named(suffix)),
    );
  // The page holds only a preview of a map, so the service makes it again with the same options.
  const map = ([format, text]) =>
    offer(text, async (request) => {
      const { blob, name } = await send(job.url({ format }), { ...request, body: job.body });
      save(blob, name);
    });
  const buttons = [
    offer("JSON", () => saveJson(savedReply(job), named("json"))),
    job.mode === "predict" && offer("CSV", () => saveCsv(rowsOf(job), named("csv"))),
    job.card.input === "audio"
      ? (job.mode === "scan" ? SOUND_FORMATS : SOUND_FORMATS.slice(1)).map(detections)
      : job.mode === "scan" && mapFormats(job).map(map),
    job.recordedSeconds && recordingButton(job),
  ];
  return stack(el("div", { class: "row", role: "group", "aria-label": "Download" }, buttons), status);
}

export function recordingButton(job) {
  const keep = () => {
    save(job.file, job.name);
    job.unsaved = false;
  };
  return button([icon("download"), "Recording"], keep, { class: "small" });
}

function rowsOf({ name, reply }) {
  if (reply.forecasts) return forecastRows(reply);
  const ranked = Object.entries(reply.scores).sort(([, one], [, other]) => other - one);
  return [
    ["file", "answer", "label", "score"],
    ...ranked.map((pair) => [name, reply.label ?? "unknown", ...pair]),
  ];
}

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curlLine(job) {
  const words = ["curl"];
  if (storedKey() !== null) words.push("-H", '"Authorization: Bearer $FIELDSENSE_API_KEY"');
  // -T streams a file of any size. With -g and ./ a name such as "a[1].wav" or "-" is only a name.
  const part = ({ name }) => ["-F", quoted(`file=@"${name.replace(/["\\]/g, "\\$&")}"`)];
  if (job.lines) words.push(...job.lines.flatMap(part));
  else if (job.file) words.push("-g", "-X", "POST", "-T", quoted(`./${job.name}`));
  else words.push("-H", quoted("Content-Type: application/json"), "-d", quoted(JSON.stringify(job.reading)));
  return [...words, quoted(job.url({ floor: null, threshold: job.mode === "scan" ? job.least : null }))].join(
    " ",
  );
}

export function curlSection(job, signal) {
  const line = el("code", {}, curlLine(job));
  job.addEventListener("filtered", () => (line.textContent = curlLine(job)), { signal });
  const copy = button("Copy", async () => {
    getSelection().selectAllChildren(line);
    // Browsers give the clipboard only to HTTPS and localhost, and may refuse even there.
    try {
      await navigator.clipboard.writeText(line.textContent);
      copy.textContent = "Copied";
    } catch {
      copy.textContent = "Selected: copy it now";
    }
  });
  return disclosure("curl", "Repeat with curl", el("div", { class: "command" }, el("pre", {}, line), copy));
}
