// Parts of a recording on the user's disk, for drawing and playing. A long one is never held in memory.

import { frameIndex } from "./frames.js";

const LONGEST_DECODED_S = 300;
const LARGEST_DECODED_BYTES = 64e6;
const ORDINARY_RATES = [8000, 96_000];
const HEADER_BYTES = 1 << 18;
// PCM, floating point and their extensible form: those whose frames all have one size.
const PLAIN_ENCODINGS = [1, 3, 0xfffe];

/** What `player` needs of a recording. `seconds` is undefined where its length is not known. */
export function localSound(file, seconds) {
  let wav, frames, everything;
  const indexed = () => (frames ??= frameIndex(file).catch(() => null));
  return {
    seconds,
    async samples(start, end, rate) {
      const layout = await (wav ??= wavLayout(file));
      if (layout) return wavSamples(file, layout, start, end, rate);
      const part = (await indexed())?.(start, end);
      if (part)
        return { rate, samples: (await decoded(part.blob, rate)).subarray((start - part.offset) * rate) };
      if (!(seconds <= LONGEST_DECODED_S) || file.size > LARGEST_DECODED_BYTES) return null;
      return {
        rate,
        samples: (await (everything ??= decoded(file, rate))).subarray(start * rate, end * rate),
      };
    },
    playable: async (start, end) => (await indexed())?.(start, end) ?? { blob: file, offset: 0, whole: true },
  };
}

/** Mono samples at `rate`. */
async function decoded(blob, rate) {
  const sound = await new OfflineAudioContext(1, 1, rate).decodeAudioData(await blob.arrayBuffer());
  const channels = Array.from({ length: sound.numberOfChannels }, (_, index) => sound.getChannelData(index));
  // Not their sum, in which an inverted channel would cancel the other.
  const power = (samples) => samples.reduce((sum, sample) => sum + sample * sample, 0);
  return channels.reduce((loudest, each) => (power(each) > power(loudest) ? each : loudest));
}

export async function wavLayout(file) {
  const head = new DataView(await file.slice(0, HEADER_BYTES).arrayBuffer());
  const tag = (at) => String.fromCharCode(...new Uint8Array(head.buffer, at, 4));
  if (tag(0) !== "RIFF" || tag(8) !== "WAVE") return null;
  let format;
  for (let at = 12; at + 8 <= head.byteLength;) {
    const size = head.getUint32(at + 4, true);
    const next = at + 8 + size + (size % 2);
    if (tag(at) === "fmt " && PLAIN_ENCODINGS.includes(head.getUint16(at + 8, true))) {
      format = {
        chunk: head.buffer.slice(at, next),
        rate: head.getUint32(at + 12, true),
        frameBytes: head.getUint16(at + 20, true),
      };
    }
    // A recorder that lost power leaves the size at zero.
    if (tag(at) === "data")
      return format && { ...format, first: at + 8, last: size ? at + 8 + size : file.size };
    at = next;
  }
  return null;
}

/** The `samples` of part of a WAV file, and their `rate`: the usual one, or its own if it is far from that. */
export async function wavSamples(file, { chunk, rate, frameBytes, first, last }, start, end, usualRate) {
  const place = (seconds) => Math.min(last, first + Math.round(seconds * rate) * frameBytes);
  const [data, format] = [file.slice(place(start), place(end)), new DataView(chunk.slice(0))];
  const unusual = rate < ORDINARY_RATES[0] || rate > ORDINARY_RATES[1];
  // Browsers refuse the rates of ultrasound and infrasound. Under a false rate the samples come as they are.
  if (unusual) {
    format.setUint32(12, usualRate, true);
    format.setUint32(16, usualRate * frameBytes, true);
  }
  const size = (bytes) => Uint32Array.of(bytes);
  const parts = [
    "RIFF",
    size(12 + format.byteLength + data.size),
    "WAVE",
    format,
    "data",
    size(data.size),
    data,
  ];
  return { rate: unusual ? rate : usualRate, samples: await decoded(new Blob(parts), usualRate) };
}
