// The form for a single reading.

import { el } from "../shared/dom.js";
import { decimalField, decimalIn, form } from "../shared/fields.js";
import { nameOf, unitOf } from "./quantities.js";

export function readingForm(card, onReading) {
  const names = [...card.inputs].sort(
    (one, other) => card.targets.includes(one) - card.targets.includes(other),
  );
  const hint = el(
    "p",
    { class: "muted", role: "status" },
    "Fill in what you have, and leave the rest empty.",
  );
  const fields = names.map((name) => decimalField(name, nameOf(name), { unit: unitOf(name) }));
  const submit = (values) => {
    const given = names
      .map((name) => [name, decimalIn(values[name])])
      .filter(([, value]) => value !== undefined);
    if (given.length) onReading(Object.fromEntries(given));
    else hint.textContent = "Fill in at least one value.";
  };
  return el("div", { class: "stack reading" }, hint, form("Estimate", fields, submit));
}
