// What the browser can tell of a file without decoding it, and whether that calls for predict or scan.

import { canScan } from "../shared/domains.js";

const LONGEST_CLIP_S = 30;
const LARGEST_CLIP_BYTES = 3e6;
const LARGEST_TILE_BYTES = 8e6;
// Phones may load no media until it is played.
const TIMEOUT_MS = 3000;

export async function chooseMode({ card, file, fileUrl, recordedSeconds }) {
  if (!canScan(card)) return { mode: "predict" };
  if (card.input === "audio") {
    const seconds = recordedSeconds ?? (await duration(fileUrl));
    const long = seconds ? seconds > LONGEST_CLIP_S : file.size > LARGEST_CLIP_BYTES;
    return { mode: long ? "scan" : "predict", seconds };
  }
  const tileSide = card.data?.picture_side ?? 200;
  const side = file.size <= LARGEST_TILE_BYTES && (await longerSide(fileUrl));
  // Browsers cannot open TIFF or XTF. A tile takes at most four bytes a pixel, and a header.
  const large = side ? side > Math.max(2 * tileSide, 256) : file.size > 4 * tileSide ** 2 + 4096;
  return { mode: large || /\.xtf$/i.test(file.name) ? "scan" : "predict" };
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

function longerSide(url) {
  return new Promise((resolve) => {
    const image = Object.assign(new Image(), { src: url });
    image.onload = image.onerror = () => resolve(Math.max(image.naturalWidth, image.naturalHeight));
  });
}
