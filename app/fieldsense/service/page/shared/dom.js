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
export const section = (title, ...children) =>
  el("section", { class: "panel stack pad" }, el("h3", {}, title), children);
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

/** A button for each pair of a value and its words, of which one is pressed. */
export function segmented(name, choices, chosen, onChoose) {
  const choice = ([value, text]) =>
    button(text, () => value === chosen || onChoose(value), {
      name: value,
      "aria-pressed": String(value === chosen),
    });
  return el("div", { class: "switch", role: "group", "aria-label": name }, choices.map(choice));
}

/** `draw` gets the first `size` items, and more each time that the user asks. */
export function paged(items, size, draw) {
  const [shown, more] = [el("div", {}), button("Show more", () => show(4 * size))];
  let count = 0;
  const show = (added) => {
    count += added;
    fill(shown, draw(items.slice(0, count)));
    more.hidden = count >= items.length;
  };
  show(size);
  return stack(shown, more);
}

/** A name such as site_a/dawn_chorus.wav may then wrap between its words, and not only inside one. */
export function breakable(name) {
  return name.split(/(?<=[_/])|(?=\.)/).flatMap((word, index) => (index ? [el("wbr", {}), word] : word));
}

/** Single keys, by their lower-case name. They rest while the user types or a dialog is open. */
export function onKeys(actions, signal) {
  const listener = (event) => {
    const act = actions[event.key.toLowerCase()];
    const typing = event.target.closest("dialog, select, input:not([type=range], [type=checkbox])");
    const pressing = event.key === " " && event.target.closest("button, summary");
    if (!act || typing || pressing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    act();
  };
  addEventListener("keydown", listener, { signal });
}

/** For those who use a screen reader. */
export function announce(text) {
  byId("announcer").textContent = text;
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
