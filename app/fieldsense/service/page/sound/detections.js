// The results for sound: a clip's scores, or a long recording's detections.

import { scoresView } from "../results/scores.js";
import { answer, button, disclosure, el, fill, stack, table } from "../shared/dom.js";
import { counted, elapsed, percent } from "../shared/format.js";
import { icon } from "../shared/icons.js";
import { player } from "./player.js";
import { timeline } from "./timeline.js";

const PAGE = 50;

export const clipView = (job) => [scoresView(job), player(job, job.seconds).node];

export function detectionsHeadline({ detections }) {
  return detections.length ? counted(detections.length, "detection") : "Nothing detected";
}

export function detectionsView(job) {
  const { detections, duration, threshold } = job.reply;
  const sound = player(job, duration, detections[0]?.start);
  const labels = new Set(detections.map((each) => each.label));
  const summary = detections.length
    ? `${counted(labels.size, "label")} in ${elapsed(duration)} of sound, at ${percent(threshold)} confidence or more. Click one to hear it.`
    : `Nothing in ${elapsed(duration)} of sound reached ${percent(threshold)} confidence. Lower that under Settings, or ask for one answer.`;
  return [
    answer(detectionsHeadline(job.reply), summary),
    detections.length > 0 && timeline(job.reply, sound),
    sound.node,
    detections.length > 0 &&
      disclosure("detections", "List of detections", detectionList(detections, sound.play)),
  ];
}

function detectionList(detections, play) {
  const timed = detections.some((each) => each.time);
  const row = ({ start, end, label, scientific_name: scientific, time, confidence }) => [
    button([icon("play"), `${elapsed(start)}–${elapsed(end)}`], () => play(start, end), {
      class: "quiet",
      "aria-label": `Play ${label} at ${elapsed(start)}`,
    }),
    [label, scientific && el("small", { class: "note" }, el("i", {}, scientific))],
    ...(timed ? [time?.slice(11, 19)] : []),
    percent(confidence),
  ];
  const node = stack();
  const show = (count) => {
    const more = () => {
      show(count + 4 * PAGE);
      node.querySelectorAll("tbody button")[count].focus();
    };
    const headings = ["When", "Label", ...(timed ? ["Clock"] : []), "Confidence"];
    fill(
      node,
      table(headings, detections.slice(0, count).map(row), 2),
      count < detections.length && button("Show more", more),
    );
  };
  show(PAGE);
  return node;
}
