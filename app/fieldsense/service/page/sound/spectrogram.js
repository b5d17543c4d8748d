// Paint samples as a spectrogram.

const SIZE = 512;
const [COLUMNS, ROWS] = [900, SIZE / 2];
const [LEAST_RANGE_DB, MOST_RANGE_DB] = [30, 70];
// Tilts the spectrum upwards, or wind and traffic would outshine every call.
const EMPHASIS = 0.92;
// Lightness rises throughout, so it reads the same with any colour vision.
const RAMP = [
  [10, 14, 28],
  [38, 42, 100],
  [116, 48, 128],
  [200, 72, 104],
  [248, 148, 76],
  [253, 244, 186],
];

const HANN = Float32Array.from({ length: SIZE }, (_, index) => Math.sin((Math.PI * index) / SIZE) ** 2);
const COSINES = Float32Array.from({ length: ROWS }, (_, index) => Math.cos((Math.PI * index) / ROWS));
const SINES = Float32Array.from({ length: ROWS }, (_, index) => -Math.sin((Math.PI * index) / ROWS));
const REVERSED = HANN.map((_, index) =>
  parseInt([...(SIZE + index).toString(2).slice(1)].reverse().join(""), 2),
);
const COLOURS = Array.from({ length: 256 }, (_, level) => {
  const place = (level / 256) * (RAMP.length - 1);
  const [below, above] = RAMP.slice(Math.floor(place));
  return [...below.map((channel, index) => channel + (above[index] - channel) * (place % 1)), 255];
});

/** Time runs across, and frequency upwards to half the sample rate. */
export function paintSpectrogram(canvas, samples) {
  const levels = decibels(samples);
  const sorted = levels.slice().sort();
  const floor = Math.max(sorted[Math.floor(sorted.length * 0.3)], sorted.at(-1) - MOST_RANGE_DB);
  const range = Math.max(sorted.at(-1) - floor, LEAST_RANGE_DB);
  const image = new ImageData(COLUMNS, ROWS);
  levels.forEach((level, index) =>
    image.data.set(COLOURS[Math.max(0, Math.round((255 * (level - floor)) / range))], 4 * index),
  );
  Object.assign(canvas, { width: COLUMNS, height: ROWS });
  canvas.getContext("2d").putImageData(image, 0, 0);
}

/** A column has the mean power of all its frames, so that no short call falls between two columns. */
function decibels(samples) {
  const power = new Float32Array(COLUMNS * ROWS);
  const [real, imaginary] = [new Float32Array(SIZE), new Float32Array(SIZE)];
  const hop = samples.length / COLUMNS;
  const frames = Math.max(1, Math.ceil(hop / SIZE));
  for (let column = 0; column < COLUMNS; column++) {
    for (let frame = 0; frame < frames; frame++) {
      const first = Math.round((column + (frame + 0.5) / frames) * hop - SIZE / 2);
      const inside = Math.max(1, Math.min(first, samples.length - SIZE));
      for (let index = 0; index < SIZE; index++) {
        const emphasised = samples[inside + index] - EMPHASIS * samples[inside + index - 1];
        real[REVERSED[index]] = (emphasised || 0) * HANN[index];
      }
      transform(real, imaginary.fill(0));
      for (let bin = 0; bin < ROWS; bin++)
        power[(ROWS - 1 - bin) * COLUMNS + column] += real[bin] ** 2 + imaginary[bin] ** 2;
    }
  }
  return power.map((value) => 10 * Math.log10(value + 1e-12));
}

/** The radix-2 Fourier transform, in place, of input in bit-reversed order. */
function transform(real, imaginary) {
  for (let half = 1; half < SIZE; half *= 2) {
    for (let offset = 0; offset < half; offset++) {
      const [cosine, sine] = [COSINES[(offset * ROWS) / half], SINES[(offset * ROWS) / half]];
      for (let even = offset; even < SIZE; even += 2 * half) {
        const odd = even + half;
        const turnedReal = real[odd] * cosine - imaginary[odd] * sine;
        const turnedImaginary = real[odd] * sine + imaginary[odd] * cosine;
        real[odd] = real[even] - turnedReal;
        imaginary[odd] = imaginary[even] - turnedImaginary;
        real[even] += turnedReal;
        imaginary[even] += turnedImaginary;
      }
    }
  }
}
