// What a settled job has to show: the view that suits its reply, and the way on from its error.

import { forecastHeadline, forecastView } from "../forecast/forecast.js";
import { doubtControls, readingSection } from "../forecast/table-reading.js";
import { forecastSettings } from "../forecast/verdict.js";
import { knownLabels } from "../models/all-birds.js";
import { teachButtons } from "../projects/from-result.js";
import { mapHeadline, mapView } from "../seabed/seabed.js";
import { servedCards } from "../shared/api.js";
import { button, el, row } from "../shared/dom.js";
import { seemsToSuit } from "../shared/domains.js";
import { errorNotice, errorTitle, isTemporary, warningsNotice } from "../shared/notices.js";
import { clipView, detectionsHeadline, detectionsView } from "../sound/detections.js";
import { curlSection, downloads, recordingButton, shownReply } from "./downloads.js";
import { pictureView, scoresHeadline } from "./scores.js";
import { scanSettings } from "./settings.js";

const KINDS = {
  audio: { predict: [scoresHeadline, clipView], scan: [detectionsHeadline, detectionsView] },
  image: { predict: [scoresHeadline, pictureView], scan: [mapHeadline, mapView] },
  table: { predict: [forecastHeadline, forecastView] },
};

export function headline(job) {
  if (job.state === "failed") return errorTitle(job.error);
  if (job.reply) return KINDS[job.card.input][job.mode][0](shownReply(job));
  return job.state === "cancelled" ? "Cancelled" : "";
}

/** `onMove` gives the input to another model's card. `signal` is aborted when this outcome is replaced. */
export function outcome(job, onMove, signal) {
  const { card, file, reply, error } = job;
  const isTable = card.input === "table";
  const suited = error && file && !seemsToSuit(card, file) && !isTemporary(error) && !reply;
  const offers = servedCards()
    .filter((other) => suited && seemsToSuit(other, file))
    .map((other) => button(`Try ${other.name}`, () => onMove(other)));
  if (offers.length) return errorNotice(error, row(offers));
  if (!reply) {
    const controls = isTable ? error && !isTemporary(error) && tableControls(job) : scanSettings(job);
    return [trouble(job), controls, job.recordedSeconds && row(recordingButton(job))];
  }
  // A forecast places its own notes and settings, under its verdict.
  const around = !isTable && [
    warningsNotice(reply.warnings),
    reply.basis !== "acoustic" && knownLabels(card, onMove),
    scanSettings(job),
  ];
  return [
    job.state !== "done" && trouble(job),
    KINDS[card.input][job.mode][1](job, signal),
    around,
    el("footer", { class: "stack tight" }, teachButtons(job), downloads(job), curlSection(job, signal)),
  ];
}

const tableControls = (job) => [
  job.file && readingSection(job),
  job.error.code === "invalid_option" && forecastSettings(job),
];

function trouble(job) {
  const { error, reply } = job;
  const again = row(button("Try again", () => job.run()));
  const earlier = reply && el("p", {}, "The result below is the one from before this change.");
  if (error)
    return errorNotice(error, isTemporary(error) && again, error.doubt && doubtControls(job), earlier);
  return reply ? el("div", { class: "notice" }, el("strong", {}, "Cancelled"), earlier, again) : again;
}
