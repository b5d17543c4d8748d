// A player under the spectrogram of the part that is playing.

import { ServiceError } from "../shared/api.js";
import { button, el, fill } from "../shared/dom.js";
import { elapsed, figure, sentence } from "../shared/format.js";
import { icon } from "../shared/icons.js";
import { paintSpectrogram } from "./spectrogram.js";

const LONGEST_VIEW_S = 30;
const EXCERPT_S = 15;
const USUAL_RATE = 24_000;
const PLAYED_AT_ONCE_S = 60;
const CANNOT_PLAY = "Your browser cannot play this format. The model heard it in full.";
const CANNOT_DRAW =
  "No spectrogram: the page draws one for WAV and MP3 of any length, and for other formats up to five minutes.";

/**
 * `sound` has `seconds`; `samples(start, end, rate)`, which resolves to `samples` and their true `rate`; and
 * `playable(start, end)`, which resolves to a `blob` and the `offset` at which it begins. `from` and `to` keep
 * the player to a part of it.
 * It sends "time" as `time` moves, and "view" when the spectrogram's `view` has another start or length.
 */
export class Player extends EventTarget {
  view = null;
  #part = null;
  #stopAt = Infinity;
  #request = null;
  #audio = el("audio", { hidden: true });
  #canvas = el("canvas", { role: "img", "aria-label": "Spectrogram" });
  #playhead = el("span", { class: "playhead" });
  #hertz = el("div", { class: "hertz" });
  #ticks = el("div", { class: "ticks" });
  #clock = el("span", { class: "number muted" });
  #note = el("p", { class: "muted", hidden: true });
  #toggle = button(null, () => this.toggle(), { class: "play" });

  constructor(sound, { from = 0, to = sound.seconds, first = from, viewSeconds } = {}) {
    super();
    Object.assign(this, { sound, from, to, time: from });
    this.viewSeconds = viewSeconds ?? (to - from > LONGEST_VIEW_S ? EXCERPT_S : LONGEST_VIEW_S);
    const onclick = (event) => this.play(this.timeAt(shareAcross(this.picture, event)));
    this.picture = el("div", { class: "spectrogram" }, this.#canvas, this.#hertz);
    this.picture.append(this.#playhead);
    this.picture.onclick = onclick;
    this.figure = el("div", {}, this.picture, this.#ticks);
    this.slider = el("input", { type: "range", min: from, max: to, step: "any", "aria-label": "Position" });
    this.slider.oninput = () => this.seek(this.slider.valueAsNumber);
    this.controls = el("div", { class: "transport" }, this.#toggle, this.slider, this.#clock);
    this.node = el("div", { class: "stack tight" }, this.figure, this.controls, this.#note, this.#audio);
    this.#listen();
    this.#showState();
    this.#moveTo(first);
  }

  timeAt(share) {
    return this.view.start + this.view.length * share;
  }

  /** Shows the next part, or with -1 the one before. They overlap, so that no call is always cut in two. */
  turn(direction) {
    this.#audio.pause();
    this.#show(this.view.start + direction * (this.viewSeconds - 2));
    this.#moveTo(this.view.start);
  }

  toggle() {
    if (this.#audio.paused) this.play(this.time < this.to - 0.1 ? this.time : this.from);
    else this.#audio.pause();
  }

  seek(time) {
    if (this.#audio.paused) this.#moveTo(time);
    else this.play(time);
  }

  async play(start, end = this.to ?? Infinity) {
    const request = (this.#request = {});
    this.#audio.pause();
    this.#moveTo(start, end);
    const wanted = Math.min(end, start + PLAYED_AT_ONCE_S);
    const part = await this.sound
      .playable(start, wanted)
      .catch((error) => this.#explain(sentence(error.message)));
    if (!part || request !== this.#request) return;
    if (part.blob !== this.#part?.blob) {
      URL.revokeObjectURL(this.#audio.src);
      this.#audio.src = URL.createObjectURL(part.blob);
    }
    this.#part = { ...part, next: !part.whole && wanted < end && wanted };
    [this.#audio.currentTime, this.#stopAt] = [start - part.offset, end];
    // It rejects when the user pauses before the sound has started.
    this.#audio.play().catch(() => {});
  }

  #listen() {
    const audio = this.#audio;
    const follow = () => {
      if (audio.paused) return;
      this.#moveTo(this.#part.offset + audio.currentTime);
      if (this.time >= this.#stopAt) audio.pause();
    };
    const everyFrame = () => {
      follow();
      if (!audio.paused) requestAnimationFrame(everyFrame);
    };
    // A hidden tab draws no frames.
    audio.ontimeupdate = follow;
    audio.onplay = () => {
      for (const other of document.querySelectorAll("audio")) if (other !== audio) other.pause();
      this.#showState();
      everyFrame();
    };
    audio.onpause = () => this.#showState();
    audio.onended = () =>
      this.#part.next ? this.play(this.#part.next, this.#stopAt) : this.#moveTo(this.to);
    audio.onerror = () => {
      this.controls.hidden = true;
      this.#explain(CANNOT_PLAY);
    };
  }

  #showState() {
    const action = this.#audio.paused ? "Play" : "Pause";
    fill(this.#toggle, icon(action.toLowerCase())).setAttribute("aria-label", action);
  }

  #explain(text) {
    Object.assign(this.#note, { hidden: false, textContent: text });
  }

  /** The view moves only if it does not hold `time`, nor `end` where that could fit. */
  #moveTo(time, end = time) {
    const [view, last] = [this.view, end - time < this.viewSeconds - 2 ? end : time];
    if (!view || time < view.start || last > view.start + view.length) this.#show(time - 1);
    this.slider.value = this.time = time;
    this.slider.setAttribute("aria-valuetext", elapsed(time));
    this.#clock.textContent = [time, this.to]
      .map((each) => elapsed(Math.round(each - this.from)))
      .join(" / ");
    this.#playhead.style.left = `${(100 * (time - this.view.start)) / this.view.length}%`;
    this.dispatchEvent(new Event("time"));
  }

  async #show(wanted) {
    const start = Math.max(this.from, Math.min(Math.floor(wanted), this.to - this.viewSeconds));
    if (start === this.view?.start) return;
    const view = (this.view = { start, length: Math.min(this.viewSeconds, this.to - start) });
    const fine = view.length < 10 && this.to < 60;
    const tick = (time) => el("span", {}, fine ? `${figure(time)} s` : elapsed(Math.round(time)));
    fill(this.#ticks, tick(start), tick(start + view.length));
    this.dispatchEvent(new Event("view"));
    const part = await this.sound.samples(start, start + view.length, USUAL_RATE).catch((error) => error);
    if (view !== this.view) return;
    this.figure.hidden = !part?.samples?.length;
    if (part instanceof ServiceError) return this.#explain(sentence(part.message));
    if (this.figure.hidden) return this.#explain(part ? CANNOT_PLAY : CANNOT_DRAW);
    paintSpectrogram(this.#canvas, part.samples.subarray(0, view.length * part.rate));
    fill(
      this.#hertz,
      [0.5, 0.25, 0].map((share) => el("span", {}, `${figure((share * part.rate) / 1000)} kHz`)),
    );
  }
}

export function shareAcross(node, click) {
  const { left, width } = node.getBoundingClientRect();
  return Math.max(0, Math.min(1, (click.clientX - left) / width));
}
