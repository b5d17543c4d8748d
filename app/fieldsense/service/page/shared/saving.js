// Hand the user a file.

import { button, el } from "./dom.js";
import { icon } from "./icons.js";
import { errorNotice } from "./notices.js";
import { progressRow } from "./progress.js";

export function save(blob, name) {
  const url = URL.createObjectURL(blob);
  el("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/**
 * A button for a download that may take time. `act` gets a request's `signal` and `onProgress`. Its progress
 * and any error show in `status`. It stops when the `owner` sends "closed".
 */
export function downloadButton(text, status, act, owner) {
  let running = false;
  const onclick = async (event) => {
    if (running || event.detail > 1) return;
    running = true;
    const controller = new AbortController();
    const progress = progressRow(() => controller.abort(), { doing: `Making the ${text} file` });
    owner?.addEventListener("closed", () => controller.abort());
    status.querySelector("[role=alert]")?.remove();
    status.append(progress.node);
    progress.show(0);
    try {
      await act({ signal: controller.signal, onProgress: progress.show });
    } catch (error) {
      if (!controller.signal.aborted) status.append(el("div", { role: "alert" }, errorNotice(error)));
    }
    progress.hide();
    progress.node.remove();
    running = false;
  };
  return button([icon("download"), text], onclick, { class: "small" });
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
