// Build elements. Strings only ever become text nodes, so no label or file name can become markup.

export const byId = (id) => document.getElementById(id);

export function el(tag, attributes, ...children) {
  return withContent(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return withContent(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Children may be nested in arrays. False, null and undefined are left out. */
export function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) if (isGiven(child)) node.append(child);
  return node;
}

export function button(text, onclick, attributes) {
  return el("button", { type: "button", onclick, ...attributes }, text);
}

export const row = (...children) => el("div", { class: "row" }, children);
export const stack = (...children) => el("div", { class: "stack tight" }, children);
export const muted = (...children) => el("p", { class: "muted" }, children);
export const list = (items, attributes = {}) => el("ul", attributes, items.map(listItem));
export const chips = (items) => list(items, { class: "chips" });

/** A result's answer in large type, over the words that qualify it. */
export const answer = (text, ...more) => el("div", {}, el("p", { class: "answer" }, text), muted(more));

/** The columns from `firstNumber` on are set flush right. */
export function table(headings, rows, firstNumber = 1) {
  const kind = (index) => index >= firstNumber && "number";
  const head = headings.map((text, index) => el("th", { scope: "col", class: kind(index) }, text));
  const cell = (content, index) => el("td", { class: kind(index) }, content);
  const body = rows.map((cells) => el("tr", {}, cells.map(cell)));
  const grid = el("table", {}, el("thead", {}, el("tr", {}, head)), el("tbody", {}, body));
  return el("div", { class: "scrolls" }, grid);
}

export function disclosure(name, title, children, open = false) {
  const body = el("div", { class: "stack" }, children);
  return el("details", { "data-name": name, open }, el("summary", {}, title), body);
}

export function stat(value, meaning) {
  return el("p", { class: "stat" }, el("strong", {}, value), " ", el("span", {}, meaning));
}

/** Messages put commands and names between backticks. */
export function withCode(text) {
  return text.split("`").map((piece, index) => (index % 2 ? el("code", {}, piece) : piece));
}

const listItem = (content) => el("li", {}, content);
const isGiven = (value) => value !== null && value !== undefined && value !== false;

function withContent(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (!isGiven(value)) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    // The content security policy forbids the style attribute, and allows its properties.
    else if (name === "style") Object.assign(node.style, value);
    else node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}
