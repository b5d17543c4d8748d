// Record from the microphone.

import { askBeforeLeaving } from "../shared/dialog.js";
import { button, el, fill } from "../shared/dom.js";
import { elapsed } from "../shared/format.js";
import { icon } from "../shared/icons.js";

// Browsers clean sound up for calls, which removes birds and engines as noise.
const UNPROCESSED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const LONGEST_S = 600;
const FAILURES = {
  NotAllowedError:
    "The browser was not allowed to use the microphone. Allow it in the site's settings, then try again.",
  NotFoundError: "No microphone was found. Plug one in, or choose a file.",
};
const INSECURE =
  "Browsers allow the microphone only over HTTPS or on localhost. Record with another app, then choose the file.";

/** `onRecorded` gets the file and its seconds. `panel` shows the running time, or what went wrong. */
export function recordButton(panel, onRecorded) {
  const explain = (text) => fill(panel, el("p", { class: "notice", role: "alert" }, text));
  const control = button([icon("microphone"), "Record"], async () => {
    if (!navigator.mediaDevices) return explain(INSECURE);
    control.disabled = true;
    try {
      const recorded = await record(await navigator.mediaDevices.getUserMedia({ audio: UNPROCESSED }), panel);
      fill(panel);
      if (recorded) onRecorded(recorded);
    } catch (error) {
      explain(
        FAILURES[error.name] ?? "The microphone could not be started. Another program may be using it.",
      );
    }
    control.disabled = false;
    control.focus({ preventScroll: true });
  });
  askBeforeLeaving(() => control.disabled);
  return control;
}

/** Resolves to null if the recording is discarded. */
async function record(stream, panel) {
  const [began, chunks] = [new Date(), []];
  const seconds = () => (Date.now() - began) / 1000;
  let timer, context;
  let kept = true;
  try {
    const recorder = new MediaRecorder(stream, { audioBitsPerSecond: 192_000 });
    recorder.ondataavailable = (event) => chunks.push(event.data);
    context = new AudioContext();
    const level = levelOf(stream, context);
    const clock = el("strong", { role: "timer" }, elapsed(0));
    const meter = el("meter", { "aria-label": "Sound level" });
    const stop = button("Stop and analyse", () => recorder.stop(), { class: "primary" });
    const discard = button("Discard", () => {
      kept = false;
      recorder.stop();
    });
    const title = el("span", {}, "Recording");
    fill(panel, el("div", { class: "recording row" }, title, clock, meter, stop, discard));
    stop.focus();
    timer = setInterval(() => {
      clock.textContent = elapsed(seconds());
      meter.value = level();
      if (seconds() >= LONGEST_S) recorder.stop();
    }, 100);
    recorder.start();
    await new Promise((resolve) => (recorder.onstop = resolve));
  } finally {
    clearInterval(timer);
    stream.getTracks().forEach((track) => track.stop());
    context?.close();
  }
  return kept ? { file: fileOf(chunks, began), recordedSeconds: seconds() } : null;
}

/** The peak, from 0 at -60 dB to 1 at full scale. */
function levelOf(stream, context) {
  const analyser = context.createAnalyser();
  context.createMediaStreamSource(stream).connect(analyser);
  const samples = new Float32Array(analyser.fftSize);
  return () => {
    analyser.getFloatTimeDomainData(samples);
    return Math.max(0, 1 + Math.log10(Math.max(...samples.map(Math.abs))) / 3);
  };
}

/** Named as field recorders name theirs, so that a scan gives clock times and their zone. */
function fileOf(chunks, began) {
  const type = chunks[0]?.type.split(";")[0] || "audio/webm";
  const local = new Date(began - began.getTimezoneOffset() * 60_000).toISOString();
  const stamp = local.slice(0, 19).replace(/[-:]/g, "").replace("T", "_");
  const [offset] = began.toString().match(/(?<=GMT)[+-]\d{4}/);
  return new File(chunks, `recording_${stamp}${offset}.${type.split("/")[1]}`, { type });
}
