// The detections that a sound's result shows. Every view and download takes them from here.

import { button, el } from "../shared/dom.js";
import { decimalField, decimalIn } from "../shared/fields.js";

// The top of a clip's box in Raven, which is that of its spectrogram on the page.
const CLIP_BAND_HZ = 12_000;

/** The reply of a scan at the job's least confidence. A clip's one answer is given in the same form. */
export function shownScan(job) {
  if (job.mode === "predict") return clipAsScan(job);
  const { candidates, ...reply } = job.reply;
  if (job.least === null) return reply;
  const thresholds = Object.fromEntries(Object.keys(reply.thresholds).map((label) => [label, job.least]));
  const detections = joined(candidates.filter((each) => each.confidence >= job.least));
  return { ...reply, threshold: job.least, thresholds, detections };
}

/** Windows of one label and channel that touch become one detection, as sure as the surest. */
function joined(windows) {
  const [detections, latest] = [[], new Map()];
  for (const each of windows.toSorted((one, other) => one.start - other.start)) {
    const key = `${each.channel} ${each.label}`;
    const last = latest.get(key);
    if (last && each.start <= last.end) {
      Object.assign(last, { end: each.end, confidence: Math.max(last.confidence, each.confidence) });
    } else {
      detections.push({ ...each });
      latest.set(key, detections.at(-1));
    }
  }
  return detections;
}

/** A clip is one window, whose answer is shown whatever its confidence. */
function clipAsScan({ name, seconds, reply }) {
  const { model, version, label, confidence, heard = [], reason, warnings } = reply;
  const named =
    label === null ? [] : [{ label, confidence }, ...heard.filter((each) => each.label !== label)];
  const detections = named.map((each) => ({ ...each, start: 0, end: seconds, time: null }));
  const silent = /silent/.test(reason);
  const sound = { file: name, duration: seconds, recorded_at: null, channel: null, channels: 1 };
  const windows = { total: 1, silent: Number(silent), unknown: Number(label === null && !silent) };
  const judged = {
    window: seconds,
    windows,
    silences: silent ? [[0, seconds]] : [],
    threshold: 0,
    thresholds: {},
  };
  return { model, version, ...sound, highest_hz: CLIP_BAND_HZ, ...judged, detections, warnings };
}

/**
 * A slider and a field for the least confidence. `onChange` gets a share, or null for the model's own.
 * With those the slider rests at `usual`, which `restAt` changes.
 */
export function confidenceFilter(least, usual, onChange) {
  const asPercent = (share) => Number((100 * share).toFixed(4));
  const slider = el("input", { type: "range", min: 5, max: 100, "aria-label": "Confidence slider" });
  const field = decimalField("least", "Least confidence", { unit: "%", placeholder: "Model's own" });
  const typed = field.querySelector("input");
  const reset = button("Use the model's own", () => choose(null, typed), { class: "quiet" });
  const show = (share) => {
    typed.setCustomValidity("");
    typed.value = share === null ? "" : asPercent(share);
    slider.value = asPercent(share ?? usual ?? 0.5);
    reset.hidden = share === null;
  };
  const choose = (share, focused) => {
    show(share);
    focused?.focus();
    onChange(share);
  };
  slider.oninput = () => choose(slider.valueAsNumber / 100);
  typed.onchange = () => {
    const given = decimalIn(typed.value.replace("%", ""));
    if (given === undefined) return choose(null);
    if (given > 0 && given <= 100) return choose(Number((given / 100).toFixed(6)));
    typed.setCustomValidity("Give a percentage above 0 and up to 100.");
    typed.reportValidity();
  };
  typed.onkeydown = (event) => {
    if (event.key === "Enter") typed.onchange();
  };
  const restAt = (share) => {
    usual = share;
    if (reset.hidden) slider.value = asPercent(usual ?? 0.5);
  };
  show(least);
  return { node: el("div", { class: "filter" }, field, slider, reset), show, restAt };
}
