// A bar for one request: the share uploaded, then the time that the service has worked.

import { button, el } from "./dom.js";
import { elapsed, percent } from "./format.js";
import { runningDownload, showDownload } from "./networks.js";

/** While the service downloads a network that `model` needs, the bar follows that. */
export function progressRow(onCancel, { doing = "Analysing", model } = {}) {
  const [bar, words] = [el("progress", { "aria-label": "Progress" }), el("span", { class: "muted" })];
  const cancel = button("Cancel", onCancel, { class: "quiet" });
  const node = el("div", { class: "progress", hidden: true }, bar, words, cancel);
  let [timer, download, share, uploadedAt] = [];

  function draw() {
    if (download) return showDownload(download, bar, words);
    if (share === 1) {
      const seconds = (Date.now() - uploadedAt) / 1000;
      bar.removeAttribute("value");
      words.textContent = seconds < 1 ? doing : `${doing}, ${elapsed(seconds)}`;
    } else {
      bar.value = share ?? 0;
      words.textContent = share === null ? "Waiting" : `Uploading, ${percent(share)}`;
    }
  }

  async function tick() {
    const mine = timer;
    const running = model && (await runningDownload(model));
    if (timer !== mine) return;
    download = running;
    draw();
    timer = setTimeout(tick, 1000);
  }

  return {
    node,
    /** `uploaded` is a share, or null while the request waits its turn. */
    show(uploaded) {
      if (uploaded === 1 && share !== 1) uploadedAt = Date.now();
      if (uploaded !== null) timer ??= setTimeout(tick, 1000);
      [share, node.hidden] = [uploaded, false];
      draw();
    },
    hide() {
      clearTimeout(timer);
      [timer, download, share, node.hidden] = [null, null, null, true];
    },
  };
}
