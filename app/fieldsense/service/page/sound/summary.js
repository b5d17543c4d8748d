// What many recordings held, by folder, day and label.

import { exportScans } from "../shared/api.js";
import { button, el, fill, paged, row, stack, table } from "../shared/dom.js";
import { chance, clockTime, counted, elapsed, moment, percent, whole } from "../shared/format.js";
import { errorNotice } from "../shared/notices.js";
import { downloadButton, save } from "../shared/saving.js";
import { confidenceFilter, shownScan } from "./filter.js";

const PAGE = 25;
const NOTABLE_SHARE = 0.1;
// While a folder is being scanned, the summary follows at this pace.
const PAUSE_MS = 700;

/** `refresh(jobs)` shows the summary of the newest one's model, if it answered for several recordings. */
export function summaryPanel() {
  let [sounds, recordings, pending, running] = [[], [], false, false];
  const [figures, notes, status] = [el("div", {}), stack(), el("div", {})];
  const filter = confidenceFilter(null, null, (least) => sounds.forEach((job) => job.filter(least)));
  const scans = () => recordings.map(shownScan);
  const download = (text, format, name) =>
    downloadButton(text, status, async (request) =>
      save((await exportScans(scans(), format, request)).blob, name),
    );
  const title = el("h3", {});
  const node = el(
    "section",
    { class: "panel stack summary", "aria-label": "Summary", hidden: true },
    title,
    filter.node,
    notes,
    figures,
    row(download("Summary as CSV", "summary", "fieldsense-summary.csv")),
    status,
  );

  async function draw() {
    const clips = recordings.filter((job) => job.mode === "predict");
    const scanClips = () => clips.forEach((job) => job.switchTo("scan"));
    const leasts = new Set(recordings.map((job) => job.least));
    const clipNote = "Short clips count by their one answer, unfiltered and without a date.";
    const failed = sounds.filter((job) => !job.reply && !job.busy).length;
    title.textContent = `Summary of ${sounds[0].card.name} by folder, day and label`;
    filter.restAt(recordings.find((job) => job.mode === "scan")?.reply.threshold);
    fill(
      notes,
      unknownNotice(scans()),
      failed > 0 && el("small", {}, `It leaves out ${counted(failed, "file")} without an answer.`),
      leasts.size > 1 && el("small", {}, "Each recording counts at its own least confidence."),
      clips.length > 0 &&
        row(el("small", {}, clipNote), button("Scan them too", scanClips, { class: "quiet" })),
    );
    try {
      const rows = JSON.parse(await (await exportScans(scans(), "summary-json")).blob.text()).summary;
      fill(figures, paged(rows, PAGE, summaryTable));
    } catch (error) {
      fill(figures, errorNotice(error));
    }
  }

  async function refresh(jobs) {
    // A recording that two models have heard must not count twice.
    const newest = jobs.find((job) => job.card.input === "audio");
    sounds = jobs.filter((job) => job.card.name === newest?.card.name);
    recordings = sounds.filter((job) => job.reply);
    node.hidden = recordings.length < 2;
    if (!sounds.length) filter.show(null);
    pending = true;
    if (running) return;
    running = true;
    while (pending && !node.hidden) {
      pending = false;
      await draw();
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    }
    running = false;
  }

  return { node, refresh };
}

/** Without it, "Nothing detected" would read as an all-clear. */
function unknownNotice(scans) {
  const sum = (amount) => scans.reduce((total, scan) => total + amount(scan), 0);
  const unknown = sum(({ duration, windows }) => (duration * windows.unknown) / (windows.total || 1));
  const share = unknown / sum((scan) => scan.duration);
  const text = "of the sound was unlike anything that the model knows, so it may have missed something there.";
  return share >= NOTABLE_SHARE && el("p", { class: "notice" }, `${percent(share)} ${text}`);
}

function summaryTable(rows) {
  const cells = (each) => [each.label, whole(each.detections), elapsed(each.seconds), chance(each.best)];
  const day = (group) => {
    const [{ folder, date, seconds_recorded: recorded, seconds_silent: silent }] = group;
    const when = date ? moment(clockTime(`${date}T00:00:00`), { year: true }) : "no date";
    const facts = `${elapsed(recorded)} recorded${silent ? `, ${elapsed(silent)} of it silent` : ""}`;
    const title = [folder && folder !== "." ? folder : "Chosen files", when].join(", ");
    return stack(
      row(el("h4", {}, title), el("small", {}, facts)),
      group[0].label
        ? table(["Label", "Detections", "Time", "Best"], group.map(cells))
        : el("small", {}, "Nothing detected"),
    );
  };
  const days = Map.groupBy(rows, (each) => `${each.date} ${each.folder}`);
  return el("div", { class: "stack" }, [...days.values()].map(day));
}
