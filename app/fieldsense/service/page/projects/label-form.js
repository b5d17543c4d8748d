// Name something: type a label, or press one that the project has.

import { goTo } from "../shared/address.js";
import { servedCards } from "../shared/api.js";
import { button, el, fill, row, stack } from "../shared/dom.js";
import { form, textField } from "../shared/fields.js";
import { regionOf } from "./project.js";

const MOST_OFFERED = 9;
let count = 0;

/** A text field that suggests `names`. */
export function labelField(text, names, attributes) {
  const id = `labels-${++count}`;
  const field = textField("label", text, { list: id, maxlength: 100, pattern: ".*\\S.*", ...attributes });
  const suggestions = el(
    "datalist",
    { id },
    [...new Set(names)].map((value) => el("option", { value })),
  );
  return el("div", { class: "field" }, field, suggestions);
}

/** The project's labels, then those of the model that it starts from. */
export const suggestedLabels = (project) => [
  ...project.labels,
  ...(servedCards().find((card) => card.name === project.facts.from)?.labels ?? []),
];

/** "Wren " and "wren" are one label, in the spelling that came first. */
export function spelledAsKnown(typed, names) {
  const folded = (text) =>
    text
      .trim()
      .toLowerCase()
      .replaceAll("’", "'")
      .replace(/[\s_]+/g, " ");
  return names.find((name) => folded(name) === folded(typed)) ?? typed.trim();
}

/** `others` are further buttons. `refresh()` offers the labels that the project has by then. */
export function labelForm(project, action, onLabel, others) {
  const field = labelField("Label", suggestedLabels(project), {
    required: true,
    placeholder: "A name of your choice",
  });
  const node = form(action, field, ({ label }) => onLabel(spelledAsKnown(label, suggestedLabels(project))));
  const [input, submit, known] = [field.querySelector("input"), node.lastChild, row()];
  submit.className = "primary";
  node.append(...others);
  const refresh = () => {
    const focused = known.contains(document.activeElement) && document.activeElement.textContent;
    const offers = project.usualLabels
      .slice(0, MOST_OFFERED)
      .map((label) => button(label, () => onLabel(label), { class: "small", disabled: submit.disabled }));
    fill(known, offers);
    offers.find((each) => each.textContent === focused)?.focus();
  };
  refresh();
  return { node: stack(node, known), input, submit, refresh };
}

/** Opens the review of the project's regions that are most like this one. */
export function findMore(project, region, label) {
  goTo({
    project: project.name,
    tab: "review",
    like: JSON.stringify(regionOf(region)),
    ...(label && { label }),
  });
}
