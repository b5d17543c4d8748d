// BirdNET: the offer to download it, the pointer to it from a smaller model's answers, and its options.

import { listModels, servedCards } from "../shared/api.js";
import { button, el, fill, row, stack, withCode } from "../shared/dom.js";
import { takesSpecies } from "../shared/domains.js";
import { decimalField, selectField, textField } from "../shared/fields.js";
import { fileSize, sentence } from "../shared/format.js";
import { icon } from "../shared/icons.js";
import { isDownloading, listDownloads, showDownload, startDownload } from "../shared/networks.js";
import { errorNotice } from "../shared/notices.js";
import { knownCount } from "./card.js";

const NAME = "birdnet";
// Here 51,507 can only be a decimal comma.
const DEGREES = String.raw`\s*-?\d{1,3}([.,]\d*)?\s*`;
const POLL_MS = 500;

/** Stands in the picker until the model is served. It has no `input`, since it takes none yet. */
const ALL_BIRDS = {
  name: NAME,
  page: {
    title: "All birds",
    icon: "M3 12a9 9 0 1 0 18 0 9 9 0 0 0-18 0h18M12 3c-5 5-5 13 0 18 5-5 5-13 0-18",
  },
};

/** Its card if it is served. If not, only a service that has the shipped models can download it. */
export function allBirdsCard() {
  const served = servedCards().find((card) => card.name === NAME);
  if (served) return { ...served, page: { ...served.page, ...ALL_BIRDS.page } };
  return (
    servedCards().some((card) => card.name === card.domain && card.page?.wider_model === NAME) && ALL_BIRDS
  );
}

/** The panel that states the licence and downloads on a click. `onReady` is called once the model is served. */
export function birdnetOffer(onReady) {
  const [bar, words] = [el("progress", { "aria-label": "Download" }), el("span", { class: "muted" })];
  const [terms, action] = [stack(), el("div", { class: "stack tight", "aria-live": "polite" })];
  const progress = el("div", { class: "progress", hidden: true }, bar, words);
  const node = el(
    "section",
    { class: "panel stack offer", "aria-label": "All birds" },
    el("h2", {}, "Name any of 6,522 species"),
    el(
      "p",
      {},
      "BirdNET knows birds from all over the world. The service downloads it once from its makers, and then it works offline. Your recordings are not sent anywhere.",
    ),
    terms,
    action,
    progress,
  );

  async function follow(start) {
    try {
      if (start) await startDownload(NAME);
      const { allowed, downloads } = await listDownloads();
      const download = downloads.find((each) => each.name === NAME);
      if (!download)
        return fill(action, el("p", { class: "notice" }, "This service serves only its own models."));
      fill(terms, el("h3", {}, "Licence"), el("p", {}, sentence(download.licence)));
      if (download.state === "ready" && (await listModels()).some((card) => card.name === NAME))
        return onReady();
      progress.hidden = !isDownloading(download) && download.state !== "ready";
      if (!progress.hidden) {
        fill(action);
        showDownload(download, bar, words);
        return setTimeout(() => node.isConnected && follow(), POLL_MS);
      }
      const accept = `Accept the licence and download (${fileSize(download.bytes)})`;
      fill(
        action,
        download.error && errorNotice({ code: "download_failed", message: download.error }),
        allowed
          ? row(button([icon("download"), accept], () => follow(true), { class: "primary" }))
          : el(
              "p",
              { class: "notice" },
              el("span", {}, withCode("Ask whoever runs this service to run `fieldsense fetch birdnet`.")),
            ),
      );
    } catch (error) {
      progress.hidden = true;
      fill(action, errorNotice(error, row(button("Try again", () => follow(start)))));
    }
  }

  follow();
  return node;
}

/** Says how few labels a model can name. `onMove` gives the input to the card of all birds. */
export function knownLabels(card, onMove) {
  if (takesSpecies(card)) return null;
  const known = `This model knows ${knownCount(card)}, and can name no others.`;
  const wider = card.page?.wider_model === NAME && allBirdsCard();
  const offer =
    wider && button("Try birdnet, which knows 6,522", () => onMove(wider), { class: "quiet inline" });
  return el("p", { class: "muted known" }, known, " ", offer);
}

/** The fields for where and when a recording was made, for a model that takes them. */
export function placeFields(card, options) {
  if (!takesSpecies(card)) return [];
  const names = new Intl.DisplayNames("en", { type: "language" });
  const languages = (card.languages ?? []).map((code) => [code, names.of(code.replace("_", "-"))]);
  return [
    decimalField("lat", "Latitude", { value: options.lat, placeholder: "51.5", pattern: DEGREES }),
    decimalField("lon", "Longitude", { value: options.lon, placeholder: "-0.1", pattern: DEGREES }),
    textField("date", "Date", { type: "date", value: options.date }),
    textField("species", "Only these species", { value: options.species, placeholder: "One, another" }),
    languages.length > 1 &&
      selectField("language", "Names in", [["", "English"], ...languages], options.language),
  ];
}
