// Hand the user a file.

import { el } from "./dom.js";

export function save(blob, name) {
  const url = URL.createObjectURL(blob);
  el("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

export function saveJson(value, name) {
  save(new Blob([JSON.stringify(value, null, 2), "\n"], { type: "application/json" }), name);
}

export function saveCsv(rows, name) {
  const lines = rows.map((row) => `${row.map(cell).join(",")}\r\n`);
  // Without the byte order mark, Excel reads UTF-8 as the local code page.
  save(new Blob(["\ufeff", ...lines], { type: "text/csv" }), name);
}

function cell(value) {
  if (typeof value !== "string") return value ?? "";
  const neverAFormula = /^\s*[=+\-@]/.test(value) ? `'${value}` : value;
  return `"${neverAFormula.replaceAll('"', '""')}"`;
}
