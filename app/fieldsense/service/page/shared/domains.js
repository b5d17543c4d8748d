// What the page says and offers for each kind of model.

const RECORDINGS = [
  "Drop recordings here",
  "WAV, FLAC, MP3, M4A or Ogg. A clip gets scores, a long recording a timeline.",
];
const BY_INPUT = {
  audio: RECORDINGS,
  image: ["Drop photos here", "JPEG, PNG, HEIC, WebP or TIFF, one or many."],
  table: [
    "Drop your plant's export here",
    "CSV or Excel, as it is, with past effluent readings and their dates.",
  ],
};
const SONAR = ["Drop sonar images here", "PNG, JPEG, GeoTIFF or XTF. A tile gets scores, a mosaic a map."];
const SUBJECTS = {
  birdsong: "Bird species",
  targets: "Vehicle sounds",
  emotion: "Tone of speech",
  sediment: "Seabed sonar",
  mangrove: "Leaf photos",
  wastewater: "Effluent forecast",
};
const SUFFIXES = {
  audio: /\.(wav|flac|mp3|m4a|ogg|opus|aac|aiff?|webm)$/i,
  image: /\.(jpe?g|png|heic|webp|tiff?|bmp|xtf)$/i,
  table: /\.(csv|tsv|xlsx?|json)$/i,
};

export const invitation = (card) => (card.domain === "sediment" ? SONAR : BY_INPUT[card.input]);
export const subject = (card) => SUBJECTS[card.domain];
export const canScan = (card) => card.input === "audio" || card.domain === "sediment";
export const takesSpecies = (card) => card.features === "birdnet" && !card.learner;
export const looksAhead = (card) => card.features === "history";

/** Only for suggesting another model. The service goes by a file's content. */
export const seemsToSuit = (card, file) => SUFFIXES[card.input].test(file.name);
