// A bar for one request: the share uploaded, then the time that the service has worked.

import { button, el } from "./dom.js";
import { elapsed, percent } from "./format.js";

export function progressRow(onCancel) {
  const [bar, words] = [el("progress", { "aria-label": "Progress" }), el("span", { class: "muted" })];
  const cancel = button("Cancel", onCancel, { class: "quiet" });
  const node = el("div", { class: "progress", hidden: true }, bar, words, cancel);
  let timer = null;
  const stopClock = () => {
    clearInterval(timer);
    timer = null;
  };
  return {
    node,
    /** `uploaded` is a share, or null while the request waits its turn. */
    show(uploaded) {
      node.hidden = false;
      if (uploaded === null || uploaded < 1) {
        stopClock();
        bar.value = uploaded ?? 0;
        words.textContent = uploaded === null ? "Waiting" : `Uploading, ${percent(uploaded)}`;
      } else if (timer === null) {
        const began = Date.now();
        bar.removeAttribute("value");
        words.textContent = "Analysing";
        timer = setInterval(
          () => (words.textContent = `Analysing, ${elapsed((Date.now() - began) / 1000)}`),
          1000,
        );
      }
    },
    hide() {
      stopClock();
      node.hidden = true;
    },
  };
}
