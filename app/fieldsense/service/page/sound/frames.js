// Where each moment lies in an MP3 or raw AAC file. These formats have no exact index, so a browser's own
// seeking guesses from the byte rate, and misses by seconds where that rate varies.

const CHUNK_BYTES = 1 << 22;
const HEADER_BYTES = 10;
const SPACING_S = 0.1;
const MPEG1_KBITS = [0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320];
const MPEG2_KBITS = [0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160];
const MPEG1_RATES = [44100, 48000, 32000];
// By the header's version bits: MPEG 2.5, none, MPEG 2 and MPEG 1.
const RATE_DIVISORS = [4, NaN, 2, 1];
const AAC_RATES = [96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000];

/**
 * Resolves to a function from a start and an end in seconds to `{blob, offset}`: whole frames that cover
 * them, and the time at which the first begins. Resolves to null for a file of another format.
 */
export async function frameIndex(file) {
  const [times, places] = [[], []];
  let [place, time] = [0, 0];
  while (place + HEADER_BYTES <= file.size) {
    const first = place;
    const bytes = new Uint8Array(await file.slice(first, first + CHUNK_BYTES).arrayBuffer());
    while (place - first + HEADER_BYTES <= bytes.length) {
      const unit = unitAt(bytes, place - first);
      // Zeros may pad a tag. Anything else before the first frame means another format.
      if (!unit && !times.length && (bytes[place - first] || !place)) return null;
      if (unit?.seconds && !(time < times.at(-1) + SPACING_S)) {
        times.push(time);
        places.push(place);
      }
      place += unit?.size ?? 1;
      time += unit?.seconds ?? 0;
    }
  }
  if (!times.length) return null;
  return (start, end) => {
    const from = times.findLastIndex((each) => each <= start);
    const to = times.findIndex((each) => each >= end);
    return { blob: file.slice(places[from], places[to]), offset: times[from] };
  };
}

/** The size and duration of the ID3 tag, Layer III frame or ADTS frame that begins here, if one does. */
function unitAt(bytes, at) {
  const header = bytes.subarray(at, at + HEADER_BYTES);
  if (header[0] === 0x49 && header[1] === 0x44 && header[2] === 0x33) {
    return { size: HEADER_BYTES + header.subarray(6).reduce((size, byte) => 128 * size + byte), seconds: 0 };
  }
  if (header[0] !== 0xff) return null;
  let frame;
  if ((header[1] & 0xe6) === 0xe2) {
    const version = (header[1] >> 3) & 3;
    const [kbits, samples] = version === 3 ? [MPEG1_KBITS, 1152] : [MPEG2_KBITS, 576];
    const rate = MPEG1_RATES[(header[2] >> 2) & 3] / RATE_DIVISORS[version];
    const size = Math.floor((125 * kbits[header[2] >> 4] * samples) / rate) + ((header[2] >> 1) & 1);
    frame = { size, seconds: samples / rate };
  } else if ((header[1] & 0xf6) === 0xf0) {
    const size = ((header[3] & 3) << 11) | (header[4] << 3) | (header[5] >> 5);
    frame = { size, seconds: (1024 * ((header[6] & 3) + 1)) / AAC_RATES[(header[2] >> 2) & 15] };
  }
  return frame?.size > 6 && frame.seconds ? frame : null;
}
