// The list of results, newest first, and what can be done with all of them.

import { chooseModel } from "../models/picker.js";
import { byId } from "../shared/dom.js";
import { whole } from "../shared/format.js";
import { saveCsv, saveJson } from "../shared/saving.js";
import { plainReply } from "./downloads.js";
import { Job } from "./job.js";
import { headline } from "./outcome.js";
import { resultPanel } from "./panel.js";

const MOST_OPENED = 2;
const COLUMNS = ["file", "model", "label", "confidence", "summary", "notes"];
let jobs = [];

/** Returns the function that takes a card and its inputs. */
export function setUpResults(cards) {
  byId("cancel-all").onclick = () => jobs.forEach((job) => job.cancel());
  byId("clear").onclick = () => remove(jobs);
  byId("all-json").onclick = () => saveJson(jobs.map(record), "fieldsense-results.json");
  byId("all-csv").onclick = () => saveCsv([COLUMNS, ...jobs.map(csvRow)], "fieldsense-results.csv");
  return (card, inputs) => add(card, inputs, cards);
}

function add(card, inputs, cards) {
  const added = inputs.map((input) => new Job(card, input));
  const panels = added.map((job, index) => {
    const move = (other) => {
      remove([job]);
      chooseModel(other.name);
      add(other, [inputs[index]], cards);
    };
    const panel = resultPanel(job, {
      open: added.length <= MOST_OPENED,
      onRemove: () => remove([job]),
      elsewhere: { cards, move },
    });
    job.addEventListener("closed", () => panel.remove());
    job.addEventListener("progress", () => (byId("cancel-all").hidden = jobs.length < 2));
    job.addEventListener("settled", () => {
      byId("announcer").textContent = `${job.name}: ${headline(job)}`;
      tally();
    });
    return panel;
  });
  jobs = [...added, ...jobs];
  byId("result-list").prepend(...panels);
  added.forEach((job) => job.run());
  tally();
  if (byId("results").getBoundingClientRect().top > 0.6 * innerHeight) byId("intake").scrollIntoView();
}

function remove(removed) {
  jobs = jobs.filter((job) => !removed.includes(job));
  removed.forEach((job) => job.close());
  tally();
  byId(jobs.length ? "results-title" : "choose").focus({ preventScroll: true });
}

function tally() {
  const [answered, several] = [jobs.filter((job) => job.state === "done").length, jobs.length > 1];
  byId("results").hidden = !jobs.length;
  byId("tally").textContent = several ? `${whole(answered)} of ${whole(jobs.length)} answered` : "";
  byId("cancel-all").hidden = !several || !jobs.some((job) => job.busy);
  byId("all-csv").hidden = byId("all-json").hidden = !several;
}

function record({ name, state, reply, error }) {
  if (state === "done") return { ...plainReply(reply), file: name };
  const { code, message } = state === "failed" ? error : { code: state, message: "it has no answer yet" };
  return { file: name, error: { code, message } };
}

function csvRow(job) {
  const { label, confidence, reason, warnings = [], error } = record(job);
  const notes = [reason, error?.message, ...warnings].filter(Boolean).join("; ");
  const summary = headline(job).replaceAll("\u00a0", " ");
  return [job.name, job.card.name, label, label && confidence, summary, notes];
}
