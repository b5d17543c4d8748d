// The list of results, newest first, and what can be done with all of them.

import { goTo } from "../shared/address.js";
import { askBeforeLeaving, confirmed } from "../shared/dialog.js";
import { announce, byId } from "../shared/dom.js";
import { seemsToSuit } from "../shared/domains.js";
import { counted, whole } from "../shared/format.js";
import { saveCsv, saveJson } from "../shared/saving.js";
import { summaryPanel } from "../sound/summary.js";
import { savedReply } from "./downloads.js";
import { Job } from "./job.js";
import { headline } from "./outcome.js";
import { resultPanel } from "./panel.js";

const MOST_OPENED = 2;
const COLUMNS = ["file", "model", "label", "confidence", "summary", "notes", "start", "end", "time"];
const NOT_OF_ITS_KIND = ["unsupported_format", "empty_file"];
const summary = summaryPanel();
let [jobs, passedOver, awaited] = [[], 0, null];

export function setUpResults() {
  byId("result-list").before(summary.node);
  byId("cancel-all").onclick = () => jobs.forEach((job) => job.cancel());
  byId("clear").onclick = () => askAndRemove(jobs);
  byId("all-json").onclick = () => saveJson(jobs.map(record), "fieldsense-results.json");
  byId("all-csv").onclick = () => saveCsv([COLUMNS, ...jobs.flatMap(csvRows)], "fieldsense-results.csv");
  byId("join").onclick = joinLines;
  askBeforeLeaving(() => jobs.some((job) => job.unsaved));
}

/** `inputs` are what a `Job` takes. */
export function addResults(card, inputs) {
  const added = inputs.map((input) => new Job(card, input));
  const suits = (job) => job.file && seemsToSuit(card, job.file);
  const anySuits = added.some(suits);
  // A recorder's card holds its settings and logs too. Only the service can tell, since it goes by content.
  const isClutter = (job) =>
    anySuits && job.name.includes("/") && !suits(job) && NOT_OF_ITS_KIND.includes(job.error?.code);
  const panels = added.map((job, index) => {
    const onMove = (other) => {
      if (!job.reply) remove([job]);
      goTo({ model: other.name });
      if (other.input) addResults(other, [inputs[index]]);
      else awaitDownload(other.name, inputs[index]);
    };
    const open = added.length <= MOST_OPENED;
    const panel = resultPanel(job, { open, onRemove: () => askAndRemove([job]), onMove });
    job.addEventListener("closed", () => panel.remove());
    job.addEventListener("progress", () => (byId("cancel-all").hidden = jobs.length < 2));
    job.addEventListener("filtered", () => summary.refresh(jobs));
    job.addEventListener("settled", () => {
      if (isClutter(job)) passOver(job);
      else announce(`${job.name}: ${headline(job)}`);
      tally();
    });
    return panel;
  });
  jobs = [...added, ...jobs];
  byId("result-list").prepend(...panels);
  added.forEach((job) => job.run());
  tally();
  if (byId("results").getBoundingClientRect().top > 0.6 * innerHeight) {
    byId(byId("intake").offsetHeight > 0.4 * innerHeight ? "results" : "intake").scrollIntoView();
  }
  // The form for a reading fills a phone's screen, and the page can scroll past it only once it has the answer.
  const reveal = () => panels[0].scrollIntoView({ block: "nearest" });
  if (inputs[0].reading) added[0].addEventListener("settled", reveal, { once: true });
}

function passOver(job) {
  jobs = jobs.filter((each) => each !== job);
  passedOver += 1;
  job.close();
}

/** The offer of the download stands above the results, and may be a screen away. */
function awaitDownload(name, input) {
  awaited = { name, input };
  scrollTo(0, 0);
}

/** Gives a model that has just been downloaded the file that was meant for it. */
export function resumeWith(card) {
  if (!card.input || awaited?.name !== card.name) return;
  addResults(card, [awaited.input]);
  awaited = null;
}

const surveyLines = () => jobs.filter((job) => job.reply?.sidescan && !job.lines && /\.xtf$/i.test(job.name));

function joinLines() {
  const found = surveyLines();
  const lines = found.map((job) => job.file);
  addResults(found[0].card, [{ file: lines[0], path: `${lines.length} survey lines`, lines }]);
}

async function askAndRemove(removed) {
  const unsaved = removed.filter((job) => job.unsaved);
  const question = `Discard ${counted(unsaved.length, "unsaved recording")}?`;
  const detail = "What you record here is kept nowhere else. Download it first if you want it.";
  if (!unsaved.length || (await confirmed(question, detail, "Discard"))) remove(removed);
}

function remove(removed) {
  const gone = new Set(removed);
  jobs = jobs.filter((job) => !gone.has(job));
  removed.forEach((job) => job.close());
  tally();
  byId(jobs.length ? "results-title" : "choose").focus({ preventScroll: true });
}

function tally() {
  const [answered, several] = [jobs.filter((job) => job.reply).length, jobs.length > 1];
  byId("results").hidden = !jobs.length;
  if (!jobs.length) passedOver = 0;
  const counts = [
    several && `${whole(answered)} of ${whole(jobs.length)} answered`,
    passedOver && `${counted(passedOver, "file")} of another kind passed over`,
  ];
  byId("tally").textContent = counts.filter(Boolean).join(", ");
  byId("cancel-all").hidden = !several || !jobs.some((job) => job.busy);
  byId("all-csv").hidden = byId("all-json").hidden = !several;
  byId("join").hidden = surveyLines().length < 2;
  summary.refresh(jobs);
}

function record(job) {
  if (job.reply) return { ...savedReply(job), file: job.name };
  const { code, message } =
    job.state === "failed" ? job.error : { code: job.state, message: "it has no answer yet" };
  return { file: job.name, error: { code, message } };
}

/** A row for each detection of a scan, and otherwise one for the file. */
function csvRows(job) {
  const { label, confidence, reason, detections = [], warnings = [], error } = record(job);
  const notes = [reason, error?.message, ...warnings].filter(Boolean).join("; ");
  const words = headline(job).replaceAll("\u00a0", " ");
  const found = detections.length ? detections : [{ label, confidence: label && confidence }];
  return found.map((each) => [
    job.name,
    job.card.name,
    each.label,
    each.confidence,
    words,
    notes,
    each.start,
    each.end,
    each.time,
  ]);
}
