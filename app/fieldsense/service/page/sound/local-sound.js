// Decode part of a recording for display, without ever holding a long one in memory.

const LONGEST_DECODED_S = 300;
const LARGEST_DECODED_BYTES = 64e6;
const HEADER_BYTES = 1 << 18;
// PCM, floating point and their extensible form: those whose frames all have one size.
const PLAIN_ENCODINGS = [1, 3, 0xfffe];

/** Returns a function from a start and an end in seconds to mono samples, or to null if they cannot be had. */
export function excerpts(file, seconds, rate) {
  let layout, everything;
  return async (start, end) => {
    try {
      const wav = await (layout ??= wavLayout(file));
      if (wav) return await decoded(wavExcerpt(file, wav, start, end), rate);
      if (!(seconds <= LONGEST_DECODED_S) || file.size > LARGEST_DECODED_BYTES) return null;
      return (await (everything ??= decoded(file, rate))).subarray(start * rate, end * rate);
    } catch {
      return null;
    }
  };
}

async function decoded(blob, rate) {
  const sound = await new OfflineAudioContext(1, 1, rate).decodeAudioData(await blob.arrayBuffer());
  const sum = sound.getChannelData(0).slice();
  for (let channel = 1; channel < sound.numberOfChannels; channel++) {
    sound.getChannelData(channel).forEach((sample, index) => (sum[index] += sample));
  }
  return sum;
}

async function wavLayout(file) {
  const head = new DataView(await file.slice(0, HEADER_BYTES).arrayBuffer());
  const tag = (at) => String.fromCharCode(...new Uint8Array(head.buffer, at, 4));
  if (tag(0) !== "RIFF" || tag(8) !== "WAVE") return null;
  let format;
  for (let at = 12; at + 8 <= head.byteLength;) {
    const size = head.getUint32(at + 4, true);
    const next = at + 8 + size + (size % 2);
    if (tag(at) === "fmt " && PLAIN_ENCODINGS.includes(head.getUint16(at + 8, true))) {
      format = {
        chunk: file.slice(at, next),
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

function wavExcerpt(file, { chunk, rate, frameBytes, first, last }, start, end) {
  const place = (seconds) => Math.min(last, first + Math.round(seconds * rate) * frameBytes);
  const data = file.slice(place(start), place(end));
  const size = (bytes) => Uint32Array.of(bytes);
  return new Blob(["RIFF", size(12 + chunk.size + data.size), "WAVE", chunk, "data", size(data.size), data]);
}
