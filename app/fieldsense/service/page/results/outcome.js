// What a settled job has to show: the view that suits its reply, or the way on from its error.

import { forecastHeadline, forecastSettings, forecastView } from "../forecast/forecast.js";
import { doubtControls, readingSection } from "../forecast/table-reading.js";
import { mapHeadline, mapView } from "../seabed/seabed.js";
import { button, el, row } from "../shared/dom.js";
import { seemsToSuit } from "../shared/domains.js";
import { errorNotice, errorTitle, isTemporary, warningsNotice } from "../shared/notices.js";
import { clipView, detectionsHeadline, detectionsView } from "../sound/detections.js";
import { curlSection, downloads } from "./downloads.js";
import { pictureView, scoresHeadline } from "./scores.js";
import { scanSettings } from "./settings.js";

const KINDS = {
  audio: { predict: [scoresHeadline, clipView], scan: [detectionsHeadline, detectionsView] },
  image: { predict: [scoresHeadline, pictureView], scan: [mapHeadline, mapView] },
  table: { predict: [forecastHeadline, forecastView] },
};

export function headline(job) {
  if (job.state === "done") return KINDS[job.card.input][job.mode][0](job.reply);
  return { failed: job.error && errorTitle(job.error), cancelled: "Cancelled" }[job.state] ?? "";
}

/** `elsewhere` has the served `cards`, and `move(card)` to give the input to one of them. */
export function outcome(job, elsewhere) {
  const { card, file, reply, error } = job;
  const isTable = card.input === "table";
  if (reply) {
    return [
      isTable && file && readingSection(job),
      isTable && forecastSettings(job),
      KINDS[card.input][job.mode][1](job),
      warningsNotice(reply.warnings),
      !isTable && scanSettings(job),
      el("footer", { class: "stack tight" }, downloads(job), curlSection(job)),
    ];
  }
  const again = row(button("Try again", () => job.run()));
  if (!error) return [again, !isTable && scanSettings(job)];
  if (isTemporary(error)) return errorNotice(error, again);
  const suited =
    file && !seemsToSuit(card, file) ? elsewhere.cards.filter((other) => seemsToSuit(other, file)) : [];
  const offers = suited.map((other) => button(`Try ${other.name}`, () => elsewhere.move(other)));
  if (offers.length) return errorNotice(error, row(offers));
  return [
    errorNotice(error, error.doubt && doubtControls(job)),
    isTable
      ? [file && readingSection(job), error.code === "invalid_option" && forecastSettings(job)]
      : scanSettings(job),
  ];
}
