// The panel of one job. Its body is built only while it is open, so hundreds of results stay light.

import { nameOf } from "../forecast/quantities.js";
import { button, el, fill } from "../shared/dom.js";
import { fileSize } from "../shared/format.js";
import { icon } from "../shared/icons.js";
import { progressRow } from "../shared/progress.js";
import { headline, outcome } from "./outcome.js";
import { modeSwitch } from "./settings.js";

export function resultPanel(job, { open, onRemove, elsewhere }) {
  const summary = el("span", { class: "headline" });
  const [modes, body] = [el("div", {}), el("div", { class: "body stack" })];
  const progress = progressRow(() => job.cancel());
  const typed = Object.entries(job.reading ?? {}).map(([key, value]) => `${nameOf(key)} ${value}`);
  const facts = [job.card.name, ...(job.file ? [fileSize(job.file.size)] : typed)].join(" · ");
  const title = el("span", { class: "title" }, el("strong", {}, job.name), el("small", {}, facts));
  const toggle = button([icon("chevron"), title, summary], () => {
    open = !open;
    draw();
  });
  const remove = button(icon("close"), onRemove, {
    class: "quiet remove",
    "aria-label": `Remove ${job.name}`,
  });
  const panel = el(
    "article",
    { class: "panel result", "aria-label": job.name },
    el("header", {}, el("h3", {}, toggle), modes, remove),
    progress.node,
    body,
  );

  function showState() {
    panel.dataset.state = job.error?.doubt && !job.busy ? "doubtful" : job.state;
    toggle.setAttribute("aria-expanded", open);
    summary.textContent = open ? "" : headline(job);
    if (job.busy) progress.show(job.state === "waiting" ? null : job.uploaded);
    else progress.hide();
  }

  function draw() {
    keepingPlace(panel, toggle, () => {
      showState();
      const shown = open && !job.busy;
      fill(modes, shown && modeSwitch(job));
      fill(body, shown && outcome(job, elsewhere));
    });
  }

  // While a job runs again its old answer stays, dimmed, so that the page does not jump.
  job.addEventListener("progress", showState);
  job.addEventListener("settled", draw);
  return panel;
}

/** Sections that were open stay open, and the keyboard's focus returns to the control that had it. */
function keepingPlace(panel, fallback, redraw) {
  const opened = new Set([...panel.querySelectorAll("details[open]")].map((each) => each.dataset.name));
  const focused = panel.contains(document.activeElement) && document.activeElement;
  redraw();
  for (const each of panel.querySelectorAll("details")) each.open ||= opened.has(each.dataset.name);
  if (!focused || focused === fallback) return;
  fallback.focus({ preventScroll: true });
  if (focused.name) panel.querySelector(`[name="${focused.name}"]`)?.focus({ preventScroll: true });
}
