// A model's card: what it knows, how well it was measured to do, its limits and its credits.

import { nameOf } from "../forecast/quantities.js";
import { fullCard } from "../shared/api.js";
import { byId, chips, disclosure, el, fill, list, muted, stat, withCode } from "../shared/dom.js";
import { counted, gainOverPersistence, percent, sentence, whole } from "../shared/format.js";
import { errorNotice } from "../shared/notices.js";

const FEW_LABELS = 12;
const MOST_LABELS_LISTED = 60;

export function showAbout(card) {
  fill(
    byId("about"),
    el("div", {}, el("h2", {}, card.name), muted(sentence(card.summary))),
    accuracy(card.held_out),
    card.labels ? labels([...card.labels].sort()) : part("It forecasts", chips(card.targets.map(nameOf))),
    part("Limits", list(card.limits.map(withCode))),
    credits(card),
  );
}

const part = (title, ...children) => el("section", { class: "stack tight" }, el("h3", {}, title), children);
const scrollingList = (name) =>
  el("div", { class: "label-list stack tight", tabindex: 0, role: "group", "aria-label": name });

function accuracy(heldOut) {
  if (!heldOut) return part("Accuracy", el("p", {}, "It was not measured for this model."));
  const stats =
    "accuracy" in heldOut
      ? [
          stat(percent(heldOut.accuracy), `right, of ${counted(heldOut.files, "unseen example")}`),
          stat(percent(heldOut.majority_baseline), "by always guessing the commonest"),
        ]
      : [
          heldOut.mean_ratio != null &&
            stat(gainOverPersistence(heldOut.mean_ratio), "error than repeating the last reading"),
          heldOut.coverage != null &&
            stat(percent(heldOut.coverage), "of readings fell in the 90\u00a0% band"),
        ];
  return part(
    "Measured accuracy",
    el("div", { class: "stats" }, stats),
    el("small", {}, sentence(heldOut.method)),
  );
}

function labels(names) {
  const title = `It knows ${counted(names.length, "label")}`;
  if (names.length <= FEW_LABELS) return part(title, chips(names));
  const found = scrollingList("Labels");
  const folded = (text) =>
    text
      .normalize("NFKD")
      .replace(/[^\p{L}\p{N}]/gu, "")
      .toLowerCase();
  const show = (query) => {
    const matches = names.filter((name) => folded(name).includes(folded(query)));
    const more = matches.length - MOST_LABELS_LISTED;
    fill(
      found,
      chips(matches.slice(0, MOST_LABELS_LISTED)),
      more > 0 && el("small", {}, `and ${whole(more)} more`),
      !matches.length && el("small", {}, "It knows no such label."),
    );
  };
  show("");
  const oninput = (event) => show(event.target.value);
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
        ...full.warnings.map(sentence),
      ];
      fill(found, list(lines), el("small", {}, `Version ${full.version}`));
    } catch (error) {
      fill(found, errorNotice(error));
    }
  };
  section.addEventListener("toggle", () => section.open && load());
  return part("Licence", el("p", {}, card.licence), section);
}
