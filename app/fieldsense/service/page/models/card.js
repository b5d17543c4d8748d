// A model's card: what it knows, how well it was measured to do, its limits and its credits.

import { nameOf } from "../forecast/quantities.js";
import { fullCard } from "../shared/api.js";
import { byId, chips, disclosure, el, fill, list, muted, stat, withCode } from "../shared/dom.js";
import { counted, gainOverPersistence, percent, sentence, someOf, whole } from "../shared/format.js";
import { errorNotice, plain } from "../shared/notices.js";

const FEW_LABELS = 12;
const FEW_UNTESTED = 4;
const MOST_LABELS_LISTED = 60;

export function showAbout(card) {
  fill(
    byId("about"),
    el("div", {}, el("h2", {}, card.name), muted(sentence(card.summary))),
    accuracy(card.held_out),
    card.detection && part("In a scan", el("div", { class: "stats" }, detectionStats(card.detection))),
    card.labels ? labels(card) : part("It forecasts", chips(card.targets.map(nameOf))),
    part("Limits", list(card.limits.map(withCode))),
    credits(card),
  );
}

const part = (title, ...children) => el("section", { class: "stack tight" }, el("h3", {}, title), children);
const scrollingList = (name) =>
  el("div", { class: "label-list stack tight", tabindex: 0, role: "group", "aria-label": name });

function accuracy(heldOut) {
  if (!heldOut) return part("Accuracy", el("p", {}, "It was not measured for this model."));
  return part(
    "Measured accuracy",
    el("div", { class: "stats" }, heldOutStats(heldOut)),
    el("small", {}, sentence(heldOut.method)),
  );
}

export function heldOutStats(heldOut) {
  const { files, by_source: elsewhere, majority_baseline: baseline, mean_ratio: ratio, coverage } = heldOut;
  if ("accuracy" in heldOut) {
    // What a user would be told counts: an unknown answer is no right one.
    const right = (figures) => percent(figures.reply_accuracy ?? figures.accuracy);
    return [
      elsewhere && stat(right(elsewhere), "right at another site or source"),
      stat(
        right(heldOut),
        `right, of ${counted(files, "unseen example")}${elsewhere ? " from the same sources" : ""}`,
      ),
      stat(percent(baseline), "by always guessing the commonest"),
      heldOut.untested?.length > 0 &&
        el("small", {}, `Not measured for ${someOf(heldOut.untested, FEW_UNTESTED)}.`),
    ];
  }
  return [
    ratio != null && stat(gainOverPersistence(ratio), "error than repeating the last reading"),
    coverage != null && stat(percent(coverage), "of readings fell in the 90\u00a0% band"),
  ];
}

export const detectionStats = ({ precision, recall }) => [
  precision != null && stat(percent(precision), "of detections were right"),
  recall != null && stat(percent(recall), "of the sounds were found"),
];

/** Such as "44 species". Background is what a model says of everything else. */
export function knownCount({ labels, page }) {
  const count = labels.filter((label) => label !== "background").length;
  return count === 1 ? "1 label" : `${whole(count)} ${page?.label_noun ?? "labels"}`;
}

function labels(card) {
  const names = [...card.labels].sort();
  let scientific;
  const title = `It knows ${knownCount(card)}`;
  if (names.length <= FEW_LABELS) return part(title, chips(names));
  const found = scrollingList("Labels");
  const folded = (text) =>
    text
      .normalize("NFKD")
      .replace(/[^\p{L}\p{N}]/gu, "")
      .toLowerCase();
  const show = (query) => {
    const matches = names.filter((name) =>
      folded(`${name} ${scientific?.[name] ?? ""}`).includes(folded(query)),
    );
    const more = matches.length - MOST_LABELS_LISTED;
    fill(
      found,
      chips(matches.slice(0, MOST_LABELS_LISTED)),
      more > 0 && el("small", {}, `and ${whole(more)} more`),
      !matches.length && el("small", {}, "It knows no such label."),
    );
  };
  show("");
  let loading;
  const oninput = async ({ target }) => {
    show(target.value);
    // The list of models leaves out the scientific names, of which there may be thousands.
    scientific = (await (loading ??= fullCard(card.name).catch(() => ({})))).scientific_names;
    show(target.value);
  };
  return part(
    title,
    el("input", { type: "search", placeholder: "Find a label", "aria-label": "Find a label", oninput }),
    found,
  );
}

/** A card may credit hundreds of recordists, so the list of models leaves them out. */
function credits(card) {
  const found = scrollingList("Credits");
  const section = disclosure("credits", "Credits and training notes", found);
  const load = async () => {
    try {
      const full = await fullCard(card.name);
      const lines = [
        ...full.credits.map(({ credit, licence }) => `${credit} (${licence})`),
        ...full.warnings.map(plain),
      ];
      fill(found, list(lines), el("small", {}, `Version ${full.version}`));
    } catch (error) {
      fill(found, errorNotice(error));
    }
  };
  section.addEventListener("toggle", () => section.open && load());
  return part("Licence", el("p", {}, card.licence), section);
}
