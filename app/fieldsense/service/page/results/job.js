// One input on its way to an answer. It sends "progress" while it works, and "settled" when it stops.

import { modelUrl, sendForJson } from "../shared/api.js";
import { looksAhead } from "../shared/domains.js";
import { chooseMode } from "./mode.js";

const USUAL_STEPS = 7;

export class Job extends EventTarget {
  /** "waiting", "working", "done", "failed" or "cancelled". */
  state = "waiting";
  /** "predict" or "scan". */
  mode = null;
  #options = { predict: {}, scan: {} };
  #controller = new AbortController();

  constructor(card, { file, reading, recordedSeconds }) {
    super();
    Object.assign(this, { card, file, reading, recordedSeconds });
    this.name = file?.name ?? "One reading";
    this.fileUrl = file && URL.createObjectURL(file);
    if (file && card.input === "table" && looksAhead(card)) this.#options.predict.steps = USUAL_STEPS;
  }

  get busy() {
    return this.state === "waiting" || this.state === "working";
  }

  /** The query options of the present mode. */
  get options() {
    return this.#options[this.mode ?? "predict"];
  }

  url(more = {}, mode = this.mode) {
    const options = { ...this.#options[mode], ...more };
    if (mode === "scan") options.name = this.name;
    if (this.card.input === "table" && this.file) options.history = Math.max(60, 4 * (options.steps ?? 1));
    return modelUrl(this.card.name, mode, options);
  }

  /** Ask again, if need be with other options or in the other mode. */
  async run(changes = {}, mode = this.mode) {
    this.#controller.abort();
    const { signal } = (this.#controller = new AbortController());
    this.mode = mode;
    Object.assign(this.options, changes);
    this.#tell("progress", { state: "waiting", uploaded: 0 });
    try {
      const reply = await queued(() => this.#ask(signal));
      if (!signal.aborted) this.#tell("settled", { state: "done", reply, error: null });
    } catch (error) {
      if (!signal.aborted) this.#tell("settled", { state: "failed", reply: null, error });
    }
  }

  cancel() {
    this.#controller.abort();
    if (this.busy) this.#tell("settled", { state: "cancelled", reply: null, error: null });
  }

  close() {
    this.cancel();
    if (this.fileUrl) URL.revokeObjectURL(this.fileUrl);
    this.dispatchEvent(new Event("closed"));
  }

  async #ask(signal) {
    signal.throwIfAborted();
    this.#tell("progress", { state: "working" });
    if (!this.mode) Object.assign(this, await chooseMode(this));
    const body = this.file ?? new Blob([JSON.stringify(this.reading)], { type: "application/json" });
    const url = this.url(this.mode === "scan" && this.card.input === "image" ? { preview: true } : {});
    return sendForJson(url, { body, signal, onProgress: (uploaded) => this.#tell("progress", { uploaded }) });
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
