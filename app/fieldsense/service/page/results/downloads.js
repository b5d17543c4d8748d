// A result as files, or as a curl command. The service writes the scan formats, so those send the input again.

import { send, storedKey } from "../shared/api.js";
import { button, disclosure, el, stack } from "../shared/dom.js";
import { canScan, takesSpecies } from "../shared/domains.js";
import { icon } from "../shared/icons.js";
import { errorNotice } from "../shared/notices.js";
import { progressRow } from "../shared/progress.js";
import { save, saveCsv, saveJson } from "../shared/saving.js";

const SCAN_FORMATS = {
  audio: { raven: "Raven", audacity: "Audacity" },
  image: { geotiff: "GeoTIFF", png: "PNG" },
};
const FORECAST_COLUMNS = ["target", "step", "time", "value", "low", "high", "limit", "chance_of_exceeding"];

/** The reply as the curl line gives it. */
export function plainReply({ preview, ...reply }) {
  return reply;
}

export function downloads(job) {
  const { card, reply } = job;
  const status = el("div", {});
  const named = (suffix) => `${job.file?.name ?? "reading"}.fieldsense.${suffix}`;
  const fromScan = scanSaver(job, status);
  const offers = [
    ["JSON", () => saveJson(plainReply(reply), named("json"))],
    ["CSV", () => (job.mode === "scan" ? fromScan("csv") : saveCsv(rowsOf(job), named("csv")))],
    ...Object.entries(canScan(card) ? SCAN_FORMATS[card.input] : {}).map(([format, text]) => [
      text,
      () => fromScan(format),
    ]),
    reply.sidescan && ["Corrected image", () => fromScan("corrected")],
    job.recordedSeconds && ["Recording", () => save(job.file, job.name)],
  ].filter(Boolean);
  const buttons = offers.map(([text, act]) => button([icon("download"), text], act, { class: "small" }));
  return stack(el("div", { class: "row", role: "group", "aria-label": "Download" }, buttons), status);
}

function scanSaver(job, status) {
  // A clip's answer is shown whatever its confidence, so its table of detections has no threshold either.
  const unfiltered = job.mode === "predict" && job.card.input === "audio" && !takesSpecies(job.card);
  const more = job.mode === "predict" ? { ...job.options, threshold: unfiltered ? 0 : null } : {};
  return async (format) => {
    const controller = new AbortController();
    const progress = progressRow(() => controller.abort());
    job.addEventListener("closed", () => controller.abort());
    status.querySelector(".notice")?.remove();
    status.append(progress.node);
    progress.show(0);
    try {
      const request = { body: job.file, signal: controller.signal, onProgress: progress.show };
      const { blob, name } = await send(job.url({ ...more, format }, "scan"), request);
      save(blob, name);
    } catch (error) {
      if (!controller.signal.aborted) status.append(el("div", { role: "alert" }, errorNotice(error)));
    }
    progress.hide();
    progress.node.remove();
  };
}

function rowsOf({ name, reply }) {
  if (reply.forecasts)
    return [FORECAST_COLUMNS, ...reply.forecasts.map((entry) => FORECAST_COLUMNS.map((key) => entry[key]))];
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
  if (job.file) words.push("-g", "-X", "POST", "-T", quoted(`./${job.file.name}`));
  else words.push("-H", quoted("Content-Type: application/json"), "-d", quoted(JSON.stringify(job.reading)));
  return [...words, quoted(job.url())].join(" ");
}

export function curlSection(job) {
  const line = el("code", {}, curlLine(job));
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
