// The results for sound: a clip's scores, or a long recording's detections.

import { teach } from "../projects/from-result.js";
import { scoresView } from "../results/scores.js";
import { answer, button, disclosure, el, fill, paged, table } from "../shared/dom.js";
import { chance, counted, elapsed, exactPercent, percent, someOf, zoneOf } from "../shared/format.js";
import { icon } from "../shared/icons.js";
import { confidenceFilter, shownScan } from "./filter.js";
import { localSound } from "./local-sound.js";
import { Player } from "./player.js";
import { timeline } from "./timeline.js";

const PAGE = 50;
const LABELS_IN_HEADLINE = 2;

const playerFor = (job, seconds, first) => new Player(localSound(job.file, seconds), { first });

export const clipView = (job) => [scoresView(job), job.seconds && playerFor(job, job.seconds).node];

const countOf = (detections) =>
  detections.length ? counted(detections.length, "detection") : "Nothing detected";

export function detectionsHeadline({ detections, windows }) {
  if (windows.total > 0 && windows.silent === windows.total) return "Silent throughout";
  const byLabel = [...Map.groupBy(detections, (each) => each.label)];
  const labels = byLabel.sort(([, one], [, other]) => other.length - one.length).map(([label]) => label);
  return [countOf(detections), someOf(labels, LABELS_IN_HEADLINE)].filter(Boolean).join(": ");
}

/** Aborting `signal` ends its listening to the job. */
export function detectionsView(job, signal) {
  const { duration, threshold } = job.reply;
  const player = playerFor(job, duration, shownScan(job).detections[0]?.start);
  const [top, lanes, rows] = [el("div", {}), el("div", {}), el("div", {})];
  const listed = disclosure("detections", "List of detections", rows);
  const filter = confidenceFilter(job.least, threshold, (least) => job.filter(least));
  const draw = () => {
    const scan = shownScan(job);
    const found = scan.detections.length > 0;
    filter.show(job.least);
    fill(top, answer(countOf(scan.detections), describeScan(scan, job.least)));
    fill(lanes, found && timeline(scan, player));
    fill(rows, found && detectionList(scan.detections, player, job));
    listed.hidden = !found;
  };
  job.addEventListener("filtered", draw, { signal });
  player.addEventListener("time", () =>
    lanes.style.setProperty("--played", `${(100 * player.time) / duration}%`),
  );
  draw();
  return [top, filter.node, lanes, player.node, listed];
}

function describeScan({ detections, duration, windows }, least) {
  const level = least === null ? "the model's own thresholds" : `${exactPercent(least)} confidence`;
  const labels = new Set(detections.map((each) => each.label));
  const found = labels.size
    ? `${counted(labels.size, "label")} in ${elapsed(duration)} of sound passed ${level}. Click one to hear it.`
    : `Nothing in ${elapsed(duration)} of sound passed ${level}. Lower the least confidence to see doubtful ones.`;
  const unjudged = [
    windows.silent && `${percent(windows.silent / windows.total)} was silent`,
    windows.unknown && `${percent(windows.unknown / windows.total)} was unlike anything that the model knows`,
  ].filter(Boolean);
  return unjudged.length ? `${found} Of the recording, ${unjudged.join(" and ")}.` : found;
}

function detectionList(detections, player, job) {
  const clock = detections.find((each) => each.time)?.time;
  const cells = ({ start, end, label, scientific_name: scientific, channel, time, confidence }) => [
    button([icon("play"), `${elapsed(start)}–${elapsed(end)}`], () => player.play(start, end), {
      class: "quiet",
      "aria-label": `Play ${label} at ${elapsed(start)}`,
    }),
    [
      label,
      scientific && el("small", { class: "note" }, el("i", {}, scientific)),
      channel && el("small", { class: "note" }, `Channel ${channel}`),
    ],
    ...(clock ? [time?.slice(11, 19)] : []),
    [
      chance(confidence),
      job.card.page?.teachable &&
        button("That's wrong", () => teach(job, { wrong: label, region: { start, end } }), {
          class: "quiet",
          "aria-label": `That's not ${label} at ${elapsed(start)}`,
        }),
    ],
  ];
  const clockHeading = clock && ["Clock", el("small", { class: "note" }, zoneOf(clock))];
  const headings = ["When", "Label", clockHeading, "Confidence"].filter(Boolean);
  return paged(detections, PAGE, (shown) => table(headings, shown.map(cells), 2));
}
