// A project's labels, how well it does on examples that it was not fitted to, and its training.

import { linkTo } from "../shared/address.js";
import { announce, breakable, button, el, fill, muted, stack, stat, table } from "../shared/dom.js";
import { percent, sentence, whole } from "../shared/format.js";
import { errorNotice, plain, showingErrors } from "../shared/notices.js";
import { publishVersion } from "./versions.js";

export function statusPanel(project, signal) {
  const [figures, trouble] = [el("div", { class: "stack" }), el("div", { role: "alert" })];
  const draw = () => fill(figures, heldOut(project.figures), advice(project), labelList(project));
  project.addEventListener("changed", draw, { signal });
  draw();
  showingErrors(trouble, () => project.refreshFigures());
  return el(
    "aside",
    { class: "panel stack status", "aria-label": "Progress" },
    figures,
    trainingControls(project, signal),
    trouble,
  );
}

function heldOut({ held_out: score }) {
  return stack(
    el("h3", {}, "How well it does"),
    score
      ? el(
          "div",
          { class: "stats" },
          stat(percent(score.value), `${score.measure} on examples held out. It follows each answer.`),
        )
      : muted("A figure appears once there are a few examples from different files."),
  );
}

function labelList({ name, facts, figures }) {
  if (!facts.labels.length) return null;
  const scores = figures.held_out?.labels ?? {};
  const cells = ({ label, count }) => [
    // A label that has only been denied has no example to review by.
    el(
      count ? "a" : "span",
      count ? { href: linkTo({ project: name, tab: "review", label }), title: `Review ${label}` } : {},
      breakable(label),
    ),
    whole(count),
    Object.hasOwn(scores, label) ? percent(scores[label]) : "–",
  ];
  return table(["Label", "Examples", "Score"], facts.labels.map(cells));
}

const advice = ({ figures }) =>
  figures.advice && el("p", { class: "notice" }, el("span", {}, plain(figures.advice)));

function trainingControls(project, signal) {
  const [bar, words] = [el("progress", { "aria-label": "Training" }), el("small", {})];
  const [outcome, trouble] = [el("div", { class: "stack tight" }), el("div", { role: "alert" })];
  const act = (request) => showingErrors(trouble, () => request().then(() => project.refresh()));
  const train = button("Train a version", () => act(() => project.post(["train"])));
  const cancel = button("Cancel", () => act(() => project.delete(["train"])), { class: "quiet" });
  const progress = stack(el("div", { class: "progress" }, bar, cancel), words);
  let drawn;

  function draw() {
    const { training, progress: stage, error, versions, published, labels } = project.facts;
    const hadFocus = node.contains(document.activeElement);
    [train.hidden, progress.hidden, train.disabled] = [training, !training, !labels.length];
    if (stage?.share == null) bar.removeAttribute("value");
    else bar.value = stage.share;
    words.textContent = sentence(stage?.stage ?? "training").slice(0, -1);
    const newest = versions.at(-1)?.version;
    const state = JSON.stringify([training, error, newest, published]);
    if (state === drawn) return;
    const ready = !training && newest && newest !== published;
    const publish = () => showingErrors(trouble, () => publishVersion(project, newest));
    train.className = ready ? "" : "primary";
    fill(
      outcome,
      ready && button(`Publish version ${versions.length}`, publish, { class: "primary" }),
      error && !training && errorNotice({ code: "training_failed", message: error }),
      published &&
        el(
          "p",
          {},
          el("span", { class: "badge" }, "Published"),
          " ",
          el("a", { href: linkTo({ model: project.name }) }, "Try it on a file"),
        ),
    );
    if (drawn && ready) announce(`Version ${versions.length} is trained.`);
    if (hadFocus) (training ? cancel : (outcome.querySelector("button, a") ?? train)).focus();
    drawn = state;
  }

  const node = stack(train, progress, outcome, trouble);
  project.addEventListener("changed", draw, { signal });
  draw();
  return node;
}
