// The panel of one job. Its body is built only while it is open, so hundreds of results stay light.

import { nameOf } from "../forecast/quantities.js";
import { breakable, button, el, fill } from "../shared/dom.js";
import { fileSize } from "../shared/format.js";
import { icon } from "../shared/icons.js";
import { progressRow } from "../shared/progress.js";
import { headline, outcome } from "./outcome.js";
import { modeSwitch } from "./settings.js";

export function resultPanel(job, { open, onRemove, onMove }) {
  const summary = el("span", { class: "headline" });
  const [modes, body] = [el("div", {}), el("div", { class: "body stack" })];
  const progress = progressRow(() => job.cancel(), { model: job.card.name });
  const typed = Object.entries(job.reading ?? {}).map(([key, value]) => `${nameOf(key)} ${value}`);
  const bytes = job.file && (job.lines ?? [job.file]).reduce((sum, file) => sum + file.size, 0);
  const facts = [job.card.name, ...(job.file ? [fileSize(bytes)] : typed)].join(" · ");
  const title = el("span", { class: "title" }, el("strong", {}, breakable(job.name)), el("small", {}, facts));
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
  const keepEntries = entriesKeeper(panel);
  let drawing = new AbortController();

  function showState() {
    panel.dataset.state = job.error?.doubt && !job.busy ? "doubtful" : job.state;
    toggle.setAttribute("aria-expanded", open);
    summary.textContent = open ? "" : headline(job);
    if (job.busy) progress.show(job.state === "waiting" ? null : job.uploaded);
    else progress.hide();
  }

  function draw() {
    drawing.abort();
    drawing = new AbortController();
    keepEntries(toggle, () => {
      showState();
      const shown = open && !job.busy;
      fill(modes, shown && modeSwitch(job));
      fill(body, shown && outcome(job, onMove, drawing.signal));
    });
    // The form that was sent may lie a screen or more under the message that it brought.
    if (job.error && job.reply) body.firstElementChild?.scrollIntoView({ block: "nearest" });
  }

  // While a job runs again its old answer stays, dimmed, so that the page does not jump.
  job.addEventListener("progress", showState);
  job.addEventListener("filtered", showState);
  job.addEventListener("settled", draw);
  return panel;
}

/**
 * Returns a function that redraws the panel and keeps what the user did in it: the sections that were open,
 * the entries that were typed into a form but not sent, and the keyboard's focus.
 */
function entriesKeeper(panel) {
  const unsent = new Map();
  const keyOf = (control) => `${control.name} ${control.getAttribute("aria-label")}`;
  const stateOf = (control) => (/checkbox|radio/.test(control.type) ? "checked" : "value");
  panel.addEventListener("input", ({ target }) => {
    if (target.form && target.name) unsent.set(keyOf(target), target[stateOf(target)]);
  });
  panel.addEventListener("submit", ({ target }) =>
    [...target.elements].forEach((each) => unsent.delete(keyOf(each))),
  );
  return (fallback, redraw) => {
    const opened = new Set([...panel.querySelectorAll("details[open]")].map((each) => each.dataset.name));
    const focused = panel.contains(document.activeElement) && document.activeElement;
    redraw();
    for (const each of panel.querySelectorAll("details")) each.open ||= opened.has(each.dataset.name);
    for (const each of panel.querySelectorAll("form [name]")) {
      if (unsent.has(keyOf(each))) each[stateOf(each)] = unsent.get(keyOf(each));
    }
    if (!focused || focused === fallback) return;
    fallback.focus({ preventScroll: true });
    if (focused.name)
      panel.querySelector(`[name="${CSS.escape(focused.name)}"]`)?.focus({ preventScroll: true });
  };
}
