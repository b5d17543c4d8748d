// A player under the spectrogram of the part that is playing.

import { el } from "../shared/dom.js";
import { elapsed } from "../shared/format.js";
import { excerpts } from "./local-sound.js";
import { paintSpectrogram } from "./spectrogram.js";

const LONGEST_VIEW_S = 30;
const EXCERPT_S = 15;
const CANNOT_PLAY = "Your browser cannot play this format. The model heard it in full.";
const CANNOT_DRAW =
  "No spectrogram: the page draws one for a WAV file of any length, and for other formats up to five minutes.";

/** `seconds` is undefined when the browser could not tell the length. */
export function player(job, seconds, firstShown = 0) {
  const highestKhz = (job.card.page?.highest_hz ?? 12_000) / 1000;
  const rate = 2000 * highestKhz;
  const excerpt = excerpts(job.file, seconds, rate);
  const viewSeconds = seconds > LONGEST_VIEW_S ? EXCERPT_S : LONGEST_VIEW_S;
  const audio = el("audio", {
    controls: true,
    preload: "metadata",
    src: job.fileUrl,
    "aria-label": job.name,
  });
  const [canvas, playhead] = [
    el("canvas", { role: "img", "aria-label": "Spectrogram" }),
    el("span", { class: "playhead" }),
  ];
  const [from, to] = [el("span", {}), el("span", {})];
  const scale = el(
    "div",
    { class: "hertz" },
    [1, 0.5, 0].map((share) => el("span", {}, `${share * highestKhz} kHz`)),
  );
  const picture = el("div", { class: "spectrogram" }, canvas, scale, playhead);
  const figure = el("div", {}, picture, el("div", { class: "ticks" }, from, to));
  const note = el("p", { class: "muted", hidden: true });
  let [view, stopAt] = [null, Infinity];

  async function show(wanted) {
    const start =
      seconds > viewSeconds ? Math.max(0, Math.min(Math.floor(wanted), Math.ceil(seconds) - viewSeconds)) : 0;
    if (start === view?.start) return;
    const mine = (view = { start, length: viewSeconds });
    const samples = await excerpt(start, start + viewSeconds);
    if (view !== mine) return;
    figure.hidden = !samples?.length;
    note.hidden = !figure.hidden && !audio.error;
    note.textContent = audio.error ? CANNOT_PLAY : CANNOT_DRAW;
    if (figure.hidden) return;
    view.length = samples.length / rate;
    paintSpectrogram(canvas, samples);
    const short = start === 0 && view.length < 10;
    from.textContent = short ? "0 s" : elapsed(start);
    to.textContent = short ? `${view.length.toFixed(1)} s` : elapsed(Math.round(start + view.length));
  }

  function follow() {
    const share = (audio.currentTime - view.start) / view.length;
    if (share < 0 || share > 1) show(audio.currentTime);
    playhead.style.left = `${100 * share}%`;
    if (audio.currentTime >= stopAt) audio.pause();
  }

  function play(start, end = Infinity) {
    show(start - 1);
    if (audio.error) return;
    [audio.currentTime, stopAt] = [start, end];
    // It rejects when the user pauses before the sound has started.
    audio.play().catch(() => {});
  }

  audio.ontimeupdate = follow;
  audio.onpause = () => (stopAt = Infinity);
  audio.onplay = () => {
    for (const other of document.querySelectorAll("audio")) if (other !== audio) other.pause();
    const everyFrame = () => {
      follow();
      if (!audio.paused) requestAnimationFrame(everyFrame);
    };
    everyFrame();
  };
  audio.onerror = () => {
    [audio.hidden, note.hidden] = [true, false];
    note.textContent = CANNOT_PLAY;
  };
  picture.onclick = (event) => play(view.start + view.length * shareAcross(picture, event));
  show(firstShown - 1);
  return { node: el("div", { class: "stack tight" }, figure, audio, note), audio, play };
}

export function shareAcross(node, click) {
  const { left, width } = node.getBoundingClientRect();
  return Math.max(0, Math.min(1, (click.clientX - left) / width));
}
