// One input on its way to an answer. It sends "progress" while it works, "settled" when it stops, and
// "filtered" when its least confidence changes.

import { jsonBody, modelUrl, sendForJson } from "../shared/api.js";
import { looksAhead } from "../shared/domains.js";
import { chooseMode, modeFor } from "./mode.js";

const USUAL_STEPS = 7;
const USUAL_FLOOR = 0.05;
const LONGEST_NAME = 255;

export class Job extends EventTarget {
  /** "waiting", "working", "done", "failed" or "cancelled". */
  state = "waiting";
  /** "predict" or "scan". */
  mode = null;
  /** The least confidence of the detections shown, or null for the model's own thresholds. */
  least = null;
  // Each mode keeps the options as last typed, and its last answer with the options that gave it.
  #modes = { predict: { options: {} }, scan: { options: {} } };
  #controller = new AbortController();

  /**
   * `path` is the file's place in a dropped folder, and `place` has the options that tell where it was made.
   * `lines` are survey files, `file` among them, that make one map.
   */
  constructor(card, { file, path, reading, recordedSeconds, place, lines }) {
    super();
    Object.assign(this, { card, file, reading, recordedSeconds, lines, unsaved: Boolean(recordedSeconds) });
    this.name = path || (file?.name ?? "One reading");
    this.fileUrl = file && URL.createObjectURL(file);
    for (const { options } of Object.values(this.#modes)) Object.assign(options, place);
    if (file && card.input === "table" && looksAhead(card)) this.options.steps = USUAL_STEPS;
    if (lines) [this.mode, this.#modes.scan.options.mosaic] = ["scan", true];
  }

  get busy() {
    return this.state === "waiting" || this.state === "working";
  }

  /** The query options of the present mode, as last typed. */
  get options() {
    return this.#modes[this.mode ?? "predict"].options;
  }

  /** The last answer in the present mode. It outlives a later request that fails or is cancelled. */
  get reply() {
    return this.#modes[this.mode ?? "predict"].reply;
  }

  get body() {
    if (!this.lines) return this.file ?? jsonBody(this.reading);
    const form = new FormData();
    for (const line of this.lines) form.append("file", line);
    return form;
  }

  /** The address that gave `reply`. */
  url(more = {}) {
    return this.#url(this.mode, { ...this.#modes[this.mode].answered, ...more });
  }

  /** Ask again, if need be with other options. */
  async run(changes = {}) {
    const signal = this.#restart();
    Object.assign(this.options, changes);
    this.#tell("progress", { state: "waiting", uploaded: 0 });
    try {
      await queued(() => this.#work(signal));
      if (!signal.aborted) this.#tell("settled", { state: "done", error: null });
    } catch (error) {
      if (!signal.aborted) this.#tell("settled", { state: "failed", error });
    }
  }

  /** Only a mode that has no answer yet asks for one. */
  switchTo(mode) {
    this.mode = mode;
    if (!this.reply) return this.run();
    this.#restart();
    this.#tell("settled", { state: "done", error: null });
  }

  /** The scan kept every window down to its floor, so only a lower confidence needs another scan. */
  filter(least) {
    this.#tell("filtered", { least });
    if (this.mode === "scan" && (least ?? 1) < this.#modes.scan.answered?.floor) this.run();
  }

  cancel() {
    this.#restart();
    if (!this.busy) return;
    const other = Object.keys(this.#modes).find((mode) => this.#modes[mode].reply);
    if (other && !this.reply) this.switchTo(other);
    else this.#tell("settled", { state: "cancelled", error: null });
  }

  close() {
    this.cancel();
    if (this.fileUrl) URL.revokeObjectURL(this.fileUrl);
    this.dispatchEvent(new Event("closed"));
  }

  #restart() {
    this.#controller.abort();
    this.#controller = new AbortController();
    return this.#controller.signal;
  }

  async #work(signal) {
    signal.throwIfAborted();
    this.#tell("progress", { state: "working" });
    if (!this.mode) Object.assign(this, await chooseMode(this));
    if (this.mode) return this.#ask(this.mode, signal);
    // The browser cannot tell the file's length or size. A scan does, and is quick where the file is small.
    const reply = await this.#ask("scan", signal).catch((error) => {
      if (!/_too_(small|short)$/.test(error.code)) throw error;
    });
    this.seconds = reply?.duration;
    this.mode = reply ? modeFor(this.card, reply) : "predict";
    if (this.mode === "predict") await this.#ask("predict", signal);
  }

  async #ask(mode, signal) {
    const options = { ...this.#modes[mode].options };
    const [isScan, isSound] = [mode === "scan", this.card.input === "audio"];
    if (isScan && isSound) options.floor = Math.min(this.least ?? 1, USUAL_FLOOR);
    const url = this.#url(mode, { ...options, preview: (isScan && !isSound) || null });
    const onProgress = (uploaded) => this.#tell("progress", { uploaded });
    const reply = await sendForJson(url, { body: this.body, signal, onProgress });
    Object.assign(this.#modes[mode], { reply, answered: options });
    return reply;
  }

  #url(mode, options) {
    if (mode === "scan" && !this.lines) options.name = this.name.slice(-LONGEST_NAME);
    if (this.card.input === "table" && this.file) options.history = Math.max(60, 4 * (options.steps ?? 1));
    return modelUrl(this.card.name, mode, options);
  }

  #tell(event, facts) {
    Object.assign(this, facts);
    this.dispatchEvent(new Event(event));
  }
}

// A few requests at a time, so that a dropped folder does not fill the service's queue.
let free = 2;
const waiting = [];

async function queued(work) {
  if (free > 0) free -= 1;
  else await new Promise((resolve) => waiting.push(resolve));
  try {
    return await work();
  } finally {
    if (waiting.length) waiting.shift()();
    else free += 1;
  }
}
