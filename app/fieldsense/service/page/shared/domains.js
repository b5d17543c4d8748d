// What the page says and offers for a model. All that is particular to a domain comes in its card's `page`.

const FORMATS = {
  audio: "WAV, FLAC, MP3, M4A or Ogg. A clip gets scores, a long recording a timeline.",
  image: "JPEG, PNG, HEIC, WebP or TIFF, one or many.",
  raster: "PNG, JPEG, GeoTIFF or XTF. A tile gets scores, a mosaic a map.",
  table: "CSV or Excel, as it is, with past effluent readings and their dates.",
};
const SUFFIXES = {
  audio: /\.(wav|flac|mp3|m4a|ogg|opus|aac|aiff?|webm)$/i,
  image: /\.(jpe?g|png|heic|webp|tiff?|bmp|xtf)$/i,
  table: /\.(csv|tsv|xlsx?|json)$/i,
};

export const invitation = (card) => card.page?.invitation ?? "Drop files here";
export const formatsHint = (card) => FORMATS[card.page?.maps_rasters ? "raster" : card.input];
export const canScan = (card) => card.input === "audio" || card.page?.maps_rasters;
export const takesSpecies = (card) => card.features === "birdnet" && !card.learner;
export const looksAhead = (card) => card.features === "history";

/** Only for suggesting another model. The service goes by a file's content. */
export const seemsToSuit = (card, file) => SUFFIXES[card.input].test(file.name);
