// Whether a file calls for one answer or for a scan.

import { canScan } from "../shared/domains.js";

const LONGEST_CLIP_S = 30;
const LARGEST_TILE_BYTES = 8e6;
// Phones may load no media until it is played.
const TIMEOUT_MS = 3000;
const RECORDER_NAME = /\d{8}[_T]\d{6}/;

/** From a file's `duration`, or its `width` and `height`, as the browser or a scan gives them. */
export function modeFor(card, { duration, width, height, sidescan }) {
  const longestTile = Math.max(2 * (card.data?.picture_side ?? 200), 256);
  return duration > LONGEST_CLIP_S || Math.max(width, height) > longestTile || sidescan ? "scan" : "predict";
}

/** The mode is null where the browser cannot open the file. */
export async function chooseMode({ card, name, file, fileUrl, recordedSeconds }) {
  if (!canScan(card)) return { mode: "predict" };
  if (card.input === "audio") {
    const seconds = recordedSeconds ?? (await duration(fileUrl));
    // A recorder's folder is wanted by day and label, however short its files are.
    const fromRecorder = name.includes("/") && RECORDER_NAME.test(file.name);
    return { mode: fromRecorder ? "scan" : seconds ? modeFor(card, { duration: seconds }) : null, seconds };
  }
  const size = file.size <= LARGEST_TILE_BYTES && (await pictureSize(fileUrl));
  return { mode: size ? modeFor(card, size) : null };
}

async function duration(url) {
  const audio = Object.assign(new Audio(), { preload: "metadata", src: url });
  await new Promise((resolve) => {
    audio.onloadedmetadata = audio.onerror = resolve;
    setTimeout(resolve, TIMEOUT_MS);
  });
  const seconds = audio.duration;
  audio.removeAttribute("src");
  audio.load();
  return Number.isFinite(seconds) ? seconds : undefined;
}

function pictureSize(url) {
  return new Promise((resolve) => {
    const image = Object.assign(new Image(), { src: url });
    image.onload = () => resolve({ width: image.naturalWidth, height: image.naturalHeight });
    image.onerror = () => resolve(null);
  });
}
