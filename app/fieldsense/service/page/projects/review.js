// Judge one sound or picture after another, each with one key: those that the model would learn most from,
// or those most like an example.

import { linkTo } from "../shared/address.js";
import { dialog } from "../shared/dialog.js";
import { answer, breakable, button, el, fill, onKeys, row, section } from "../shared/dom.js";
import { chance, counted } from "../shared/format.js";
import { icon } from "../shared/icons.js";
import { showingErrors } from "../shared/notices.js";
import { Player } from "../sound/player.js";
import { labelField, spelledAsKnown, suggestedLabels } from "./label-form.js";
import { boundsOf, describeRegion, projectImage, projectSound, showMosaic, widened } from "./media.js";
import { regionOf } from "./project.js";
import { Surface } from "./surface.js";

const QUEUE_LENGTH = 10;
const LONGEST_QUEUE = 200;
const MATCHES = 30;
const NUMBER_KEYS = 9;
const PICTURE_SIDE = 900;
const TALLEST_REM = 20;
const BACKGROUND = "background";

const waiting = () => el("div", { class: "progress" }, el("progress", { "aria-label": "Looking for more" }));
const keyOf = (item) => JSON.stringify(regionOf(item));

export async function reviewView(project, place, signal) {
  const isSound = project.facts.input === "audio";
  const like = place.like && JSON.parse(place.like);
  const files = new Map((await project.get(["files"])).files.map((file) => [file.id, file]));
  const [card, upcoming, trouble] = [
    el("div", { class: "stack" }),
    el("div", {}),
    el("div", { role: "alert" }),
  ];
  const saved = el("small", { role: "status" });
  const passed = new Set();
  // A number key keeps its label while the user works, however the project's list grows.
  const numbered = new Set();
  let [queue, answers, loads, player] = [[], 0, 0, null];

  async function load() {
    const mine = ++loads;
    const reply = like
      ? await project.post(["search"], { ...like, top: MATCHES })
      : await project.get(["review"], {
          top: Math.min(LONGEST_QUEUE, QUEUE_LENGTH + Math.max(0, passed.size - answers)),
          label: place.label,
        });
    if (mine !== loads) return;
    const found = like ? await unjudged(project, reply.matches, place.label) : reply.items;
    // The one on the screen stays, or a key would judge something that the user has not seen.
    const [current] = queue;
    const fresh = found.filter(
      (item) => !passed.has(keyOf(item)) && (!current || keyOf(item) !== keyOf(current)),
    );
    queue = [...queue.slice(0, 1), ...fresh];
    if (current) showUpcoming();
    else if (queue.length) show(answers > 0);
    else fill(card, finished(project, files.size, like));
    if (!like) await project.refreshFigures(reply);
  }

  const follow = () => (like ? project.refreshFigures() : load());

  function advance() {
    const item = queue.shift();
    passed.add(keyOf(item));
    show(true);
    return item;
  }

  function bringBack(item) {
    passed.delete(keyOf(item));
    queue = [item, ...queue.filter((each) => keyOf(each) !== keyOf(item))];
    show(true);
  }

  function judge(label, present = true) {
    if (!queue.length || !label) return;
    if (present && label !== BACKGROUND) numbered.add(label);
    const item = advance();
    // Several may be heard at once, so another label for a sound does not by itself deny the first.
    const denied = isSound && item.label && item.label !== label && label !== BACKGROUND;
    const given = [...(denied ? [{ label: item.label, present: false }] : []), { label, present }];
    showingErrors(trouble, async () => {
      try {
        await project.annotate(
          given.map((each) => ({ ...regionOf(item), ...each })),
          { item },
        );
      } catch (error) {
        bringBack(item);
        throw error;
      }
      answers += 1;
      saved.textContent = `Saved: ${present ? "" : "not "}${label}. ${counted(answers, "answer")} so far.`;
      undoButton.disabled = false;
      await follow();
    });
  }

  const undo = () =>
    showingErrors(trouble, async () => {
      const step = await project.undo();
      if (!step) return;
      if (step.item) bringBack(step.item);
      answers = Math.max(0, answers - 1);
      saved.textContent = step.item ? "Undone." : "Undid the last label that you added.";
      undoButton.disabled = !project.canUndo;
      await follow();
    });

  function skip() {
    advance();
    if (!like && queue.length < 2) showingErrors(trouble, load);
  }

  async function other() {
    const names = suggestedLabels(project);
    const given = await dialog("What is it?", labelField("Label", names, { required: true }), "Save");
    if (given) judge(spelledAsKnown(given.label, names));
  }

  const keyed = (key, text, onclick, attributes) =>
    button([text, el("kbd", { "aria-hidden": "true" }, key)], onclick, {
      "aria-keyshortcuts": key,
      ...attributes,
    });
  const undoButton = keyed("U", "Undo", undo, { class: "quiet", disabled: !project.canUndo });

  function show(play) {
    const [item] = queue;
    if (card.contains(document.activeElement)) panel.focus({ preventScroll: true });
    showUpcoming();
    if (!item) return fill(card, like ? finished(project, files.size, like) : waiting());
    for (const label of project.usualLabels) if (label !== BACKGROUND) numbered.add(label);
    const file = files.get(item.file) ?? { id: item.file, duration: item.end };
    const [from, to] = [item.start ?? 0, item.end ?? file.duration];
    player = isSound && new Player(projectSound(project, file), { from, to });
    const question = item.label ? ["Is this ", el("em", {}, breakable(item.label)), "?"] : "What is this?";
    const labels = [...numbered]
      .slice(0, NUMBER_KEYS)
      .map((label, index) => keyed(`${index + 1}`, label, () => judge(label), { class: "small" }));
    fill(
      card,
      answer(question, describeItem(item)),
      player ? player.node : picture(project, file, item),
      el(
        "div",
        { class: "row verdicts" },
        item.label && keyed("Y", [icon("check"), "Yes"], () => judge(item.label), { class: "primary" }),
        item.label && keyed("N", [icon("close"), "No"], () => judge(item.label, false)),
        keyed("S", "Skip", skip),
      ),
      row(
        labels,
        isSound && keyed("0", "Nothing of interest", () => judge(BACKGROUND), { class: "small" }),
        keyed("L", "Another label", other, { class: "small" }),
      ),
    );
    if (play && player) player.play(from);
  }

  function showUpcoming() {
    const entry = (item) =>
      button(
        [
          !isSound && projectImage(project, item, 160, ""),
          el("span", {}, breakable(item.name)),
          el("small", {}, describeItem(item, false)),
        ],
        () => {
          bringBack(item);
          panel.focus();
        },
        { class: "file" },
      );
    const next = like ? queue.slice(1) : [];
    fill(
      upcoming,
      next.length > 0 && section("Next most alike", el("div", { class: "file-list" }, next.map(entry))),
    );
  }

  const title = like
    ? "More like your example"
    : place.label
      ? `Review ${place.label}`
      : "What it would learn most from";
  const footer = el("div", { class: "row end" }, saved, undoButton);
  const panel = el(
    "section",
    { class: "panel stack pad review", "aria-label": "Review", tabindex: -1, "data-first": true },
    el("h3", {}, title),
    trouble,
    card,
    footer,
  );
  const press = (key) => [
    key.toLowerCase(),
    () => panel.querySelector(`[aria-keyshortcuts="${key}"]`)?.click(),
  ];
  onKeys(
    {
      ...Object.fromEntries([..."YNSL0123456789"].map(press)),
      u: undo,
      " ": () => player && queue.length && player.toggle(),
    },
    signal,
  );
  fill(card, waiting());
  showingErrors(trouble, load).then(() => card.querySelector(".progress")?.remove());
  return [panel, upcoming];
}

/** The matches that have no answer yet, each with the example's label as its question. */
async function unjudged(project, matches, label) {
  const { annotations } = await project.get(["annotations"]);
  const judged = new Set(annotations.filter((each) => each.label === label).map(keyOf));
  return matches.filter((each) => !judged.has(keyOf(each))).map((each) => ({ ...each, label }));
}

/** A tile is outlined in its surroundings, which tell much of what it is. */
function picture(project, file, item) {
  if (!item.box || !file.width)
    return el("div", { class: "picture" }, projectImage(project, item, PICTURE_SIDE, item.name));
  const [frame, surface] = [el("div", { class: "mosaic" }), new Surface("The tile", false)];
  surface.marks = [{ box: item.box, present: true }];
  surface.node.inert = true;
  showMosaic(frame, project, file, surface, widened(item, 0.75, file), TALLEST_REM);
  return el("div", { class: "sunken" }, frame);
}

function describeItem(item, named = true) {
  return [
    named && item.name,
    (item.start != null || boundsOf(item)) && describeRegion(item),
    item.similarity != null && `similarity ${item.similarity.toFixed(2)}`,
    item.confidence != null && `the model gives it ${chance(item.confidence)}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function finished({ name }, fileCount, like) {
  const link = (text, tab) => el("a", { href: linkTo({ project: name, tab }) }, text);
  if (like)
    return answer("No more matches", "Go on to ", link("what it would learn most from", "review"), ".");
  if (!fileCount) return answer("Nothing to review yet", link("Add some files", "label"), " first.");
  return answer("Nothing left to review", "Train a version, or ", link("add more files", "label"), ".");
}
