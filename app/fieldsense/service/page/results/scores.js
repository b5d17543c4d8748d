// A classification: the answer and the ranked scores, beside the picture if there is one.

import { answer, breakable, chips, disclosure, el } from "../shared/dom.js";
import { chance } from "../shared/format.js";
import { plain, unknownAdvice } from "../shared/notices.js";

const FIRST = 5;
const MOST = 50;

export function scoresHeadline({ label, confidence }) {
  return label === null ? "Unknown" : `${label}, ${chance(confidence)}`;
}

export function scoresView({ card, reply }) {
  // Sorted again, since JavaScript moves keys such as "2" to the front of an object.
  const ranked = Object.entries(reply.scores).sort(([, one], [, other]) => other - one);
  const informative = ranked[0][1] > ranked.at(-1)[1];
  const rest = ranked.slice(FIRST, MOST);
  return el(
    "div",
    { class: "stack" },
    reply.label === null ? unknown(reply, card) : known(reply),
    informative && reply.label === null && el("h4", {}, "The nearest labels, as a hint only"),
    informative && bars(ranked.slice(0, FIRST), reply.candidates),
    informative &&
      rest.length > 0 &&
      disclosure("scores", `The next ${rest.length}`, bars(rest, reply.candidates)),
    reply.heard?.some((each) => each.label !== reply.label) && heard(reply.heard),
  );
}

function known({ label, confidence, candidates }) {
  const others = candidates.filter((each) => each !== label);
  const listed =
    others.length > FIRST ? [...others.slice(0, FIRST - 1), `${others.length - FIRST + 1} others`] : others;
  const doubt =
    others.length > 0 &&
    ` It could also be ${new Intl.ListFormat("en-GB", { type: "disjunction" }).format(listed)}.`;
  return answer(label, `${chance(confidence)} confident.`, doubt);
}

function unknown({ reason }, card) {
  return answer("Unknown", plain(reason), " ", unknownAdvice(reason, card.input));
}

function bars(ranked, candidates) {
  const row = ([label, score]) =>
    el(
      "li",
      { class: candidates.includes(label) && "candidate" },
      el("span", {}, breakable(label)),
      el("span", { class: "bar" }, el("span", { style: { width: `${100 * score}%` } })),
      el("span", { class: "number" }, chance(score)),
    );
  return el("ol", { class: "scores", "aria-label": "Scores" }, ranked.map(row));
}

function heard(species) {
  const named = species.map(({ label, confidence }) => `${label}, ${chance(confidence)}`);
  return [el("h4", {}, "Everything heard, each on its own"), chips(named)];
}

export function pictureView(job) {
  const onerror = () =>
    image.replaceWith(
      el("p", { class: "no-preview" }, "Your browser cannot show this format. The model read it in full."),
    );
  const image = el("img", { src: job.fileUrl, alt: job.name, onerror });
  return el("div", { class: "beside" }, el("div", { class: "picture" }, image), scoresView(job));
}
