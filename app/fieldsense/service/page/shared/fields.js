// Labelled form controls.

import { el } from "./dom.js";

// Not type="number": some browsers drop a typed comma, which turns 2,1 into 21. 1,200 could mean two things.
const DECIMAL = String.raw`\s*(?!-?[1-9]\d{0,2},\d{3}\s*$)-?(\d+([.,]\d*)?|[.,]\d+)\s*`;

const labelled = (label, unit, control) =>
  el("label", { class: "field" }, el("span", {}, label, unit && el("small", {}, ` ${unit}`)), control);

export function decimalField(name, label, { unit, ...attributes } = {}) {
  const title = "A number such as 0.5 or 1200, with no thousands mark";
  return labelled(
    label,
    unit,
    el("input", { name, inputmode: "decimal", pattern: DECIMAL, title, autocomplete: "off", ...attributes }),
  );
}

/** Undefined for an empty field. */
export const decimalIn = (text) => (text?.trim() ? Number(text.replace(",", ".")) : undefined);

/** A form's values, with the named ones as numbers. */
export function withDecimals(values, ...names) {
  return { ...values, ...Object.fromEntries(names.map((name) => [name, decimalIn(values[name])])) };
}

export function wholeField(name, label, { unit, ...attributes } = {}) {
  return labelled(label, unit, el("input", { name, type: "number", step: 1, min: 1, ...attributes }));
}

export function textField(name, label, attributes) {
  return labelled(label, null, el("input", { name, autocomplete: "off", ...attributes }));
}

/** `choices` are pairs of a value and its words. */
export function select(name, choices, chosen, attributes) {
  const options = choices.map(([value, text]) =>
    el("option", { value, selected: value === (chosen ?? "") }, text),
  );
  return el("select", { name, ...attributes }, options);
}

export const selectField = (name, label, choices, chosen) =>
  labelled(label, null, select(name, choices, chosen));

/** `onSubmit` gets the values by name. */
export function form(action, children, onSubmit) {
  const onsubmit = (event) => {
    event.preventDefault();
    onSubmit(Object.fromEntries(new FormData(event.target)));
  };
  return el("form", { class: "fields", onsubmit }, children, el("button", { name: action }, action));
}
