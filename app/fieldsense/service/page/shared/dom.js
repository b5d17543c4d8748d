// Build elements. Strings only ever become text nodes, so no label or file name can become markup.

export const byId = (id) => document.getElementById(id);

export function el(tag, attributes, ...children) {
  return dressed(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return dressed(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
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

/** The columns from `firstNumber` on are set flush right. */
export function table(headings, rows, firstNumber = 1) {
  const kind = (index) => index >= firstNumber && "number";
  const head = headings.map((text, index) => el("th", { scope: "col", class: kind(index) }, text));
  const body = rows.map((cells) =>
    el(
      "tr",
      {},
      cells.map((cell, index) => el("td", { class: kind(index) }, cell)),
    ),
  );
  return el(
    "div",
    { class: "scrolls" },
    el("table", {}, el("thead", {}, el("tr", {}, head)), el("tbody", {}, body)),
  );
}

export function disclosure(name, title, children, open = false) {
  return el(
    "details",
    { "data-name": name, open },
    el("summary", {}, title),
    el("div", { class: "stack" }, children),
  );
}

export function stat(value, meaning) {
  return el("p", { class: "stat" }, el("strong", {}, value), " ", el("span", {}, meaning));
}

/** Messages put commands and names between backticks. */
export function withCode(text) {
  return text.split("`").map((piece, index) => (index % 2 ? el("code", {}, piece) : piece));
}

const isGiven = (value) => value !== null && value !== undefined && value !== false;

function dressed(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (!isGiven(value)) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    // The content security policy forbids the style attribute, and allows its properties.
    else if (name === "style") Object.assign(node.style, value);
    else node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}
