// Mark calls on a recording's spectrogram, or areas on a mosaic.

import { confirmed } from "../shared/dialog.js";
import { announce, breakable, button, el, fill, paged, row, segmented, stack, table } from "../shared/dom.js";
import { counted } from "../shared/format.js";
import { icon } from "../shared/icons.js";
import { showingErrors } from "../shared/notices.js";
import { Player } from "../sound/player.js";
import { findMore, labelForm, spelledAsKnown } from "./label-form.js";
import { boundsOf, describeRegion, projectSound, showMosaic, widened } from "./media.js";
import { Surface } from "./surface.js";

const PAGE = 20;
const VIEW_S = 15;
const TALLEST_REM = 28;
const TOOLS = [
  ["box", "Box"],
  ["outline", "Outline"],
];

/** `onLabels` gets the file's labels whenever they are read. `next` goes to the next file, if there is one. */
export function markingEditor(project, file, { onLabels, onRemoved, next }) {
  const isSound = project.facts.input === "audio";
  const surface = new Surface(isSound ? "Mark a call" : "Draw an area", isSound);
  const canvas = (isSound ? soundCanvas : mosaicCanvas)(project, file, surface);
  const [marks, trouble, hint] = [
    el("div", {}),
    el("div", { role: "alert" }),
    el("p", { class: "muted", "aria-live": "polite" }),
  ];
  const selected = () => ({ file: file.id, ...(surface.selection && canvas.regionOf(surface.selection)) });
  const change = (work) =>
    showingErrors(trouble, async () => {
      await work();
      await Promise.all([load(), project.refresh().then(naming.refresh)]);
      await project.refreshFigures();
    });
  const add = (label) =>
    change(async () => {
      await project.annotate([{ ...selected(), label }]);
      surface.select(null);
      surface.node.focus({ preventScroll: true });
      announce(`Saved ${label}.`);
    });
  const similar = button([icon("search"), "Find more like this"], () =>
    findMore(project, selected(), spelledAsKnown(naming.input.value, project.labels)),
  );
  const undo = button([icon("undo"), "Undo"], () => change(() => project.undo()), {
    name: "undo",
    class: "quiet",
  });
  const naming = labelForm(project, "Add the label", add, [similar]);

  function showSelection() {
    const chosen = surface.selection !== null;
    hint.textContent = chosen ? `Selected: ${describeRegion(selected())}` : canvas.hint;
    naming.submit.textContent = chosen
      ? "Add the label"
      : isSound
        ? "Label the whole recording"
        : "Add the label";
    naming.submit.disabled = !chosen && !isSound;
    similar.disabled = !chosen;
    naming.refresh();
  }

  function markRow(mark) {
    const where = describeRegion(mark);
    const remove = async () => {
      if (await confirmed("Remove this label?", `${mark.text}, ${where}`, "Remove"))
        change(() => project.delete(["annotations", mark.id]));
    };
    return [
      button([isSound && icon("play"), where], () => canvas.visit(mark), { class: "quiet" }),
      breakable(mark.text),
      el(
        "div",
        { class: "row end" },
        mark.present &&
          button(
            [icon("search"), el("span", { class: "wide-only" }, "Find more")],
            () => findMore(project, mark, mark.label),
            { class: "quiet", "aria-label": `Find more like ${mark.text}, ${where}` },
          ),
        button(icon("close"), remove, {
          class: "quiet remove",
          "aria-label": `Remove ${mark.text}, ${where}`,
        }),
      ),
    ];
  }

  async function load() {
    const { annotations } = await project.get(["annotations"], { file: file.id });
    const named = annotations.map((each) => ({
      ...each,
      text: each.present ? each.label : `not ${each.label}`,
    }));
    surface.show({ marks: named.map((each) => ({ ...each, ...canvas.shapeOf(each) })) });
    const rows = (shown) =>
      table(
        [isSound ? "When" : "Area", "Label", el("span", { class: "unseen" }, "Actions")],
        shown.map(markRow),
        2,
      );
    fill(marks, named.length > 0 && paged(named.toReversed(), PAGE, rows));
    onLabels([...new Set(annotations.filter((each) => each.present).map((each) => each.label))]);
    undo.hidden = undo.disabled = !project.canUndo;
  }

  const removeFile = () =>
    showingErrors(trouble, async () => (await removeFiles(project, [file])) && onRemoved());
  surface.addEventListener("select", showSelection);
  surface.addEventListener("accept", () => naming.input.select() || naming.input.focus());
  showSelection();
  showingErrors(trouble, load);
  const title = el(
    "div",
    { class: "row heading" },
    el("h3", {}, breakable(file.name)),
    undo,
    button("Remove", removeFile, { class: "quiet" }),
    next && button(["Next file", icon("chevron")], next, { class: "small" }),
  );
  return el(
    "section",
    { class: "panel stack pad editor", "aria-label": "Editor" },
    stack(title, canvas.node, hint),
    naming.node,
    trouble,
    marks,
  );
}

/** Asks first, and resolves to whether they were removed. */
export async function removeFiles(project, files) {
  const what = files.length === 1 ? files[0].name : counted(files.length, "file");
  if (
    !(await confirmed(
      `Remove ${what}?`,
      "The project's copy and its labels go for good. Trained versions stay.",
      "Remove",
    ))
  )
    return false;
  for (const { id } of files) await project.delete(["files", id]);
  return true;
}

function soundCanvas(project, file, surface) {
  const player = new Player(projectSound(project, file), { viewSeconds: VIEW_S });
  const shapeOf = ({ start, end }) => ({ box: [start ?? 0, 0, end ?? file.duration, 1] });
  const regionOf = ({ box: [start, , end] }) => ({
    start: Number(start.toFixed(3)),
    end: Math.min(file.duration, Number(end.toFixed(3))),
  });
  const visit = ({ start, end }) => player.play(start ?? 0, end ?? file.duration);
  const turn = (text, by) => button(text, () => player.turn(by), { class: "small" });
  const [earlier, later] = [turn("Earlier", -1), turn("Later", 1)];
  const hear = button([icon("play"), "Selection"], () => visit(regionOf(surface.selection)), {
    class: "small",
    hidden: true,
  });
  const follow = () =>
    surface.show({ window: [player.view.start, 0, player.view.start + player.view.length, 1] });
  player.picture.append(surface.node);
  player.controls.append(hear, row(file.duration > VIEW_S && [earlier, later]));
  player.addEventListener("view", follow);
  surface.addEventListener("tap", ({ detail: [time] }) => player.play(time));
  surface.addEventListener("select", () => (hear.hidden = !surface.selection));
  surface.node.addEventListener("keydown", (event) => {
    if (event.key !== " ") return;
    event.preventDefault();
    if (surface.selection) hear.click();
    else player.toggle();
  });
  follow();
  return {
    node: player.node,
    hint: "Drag across a call, or use the arrow keys, then name it.",
    shapeOf,
    regionOf,
    visit,
  };
}

function mosaicCanvas(project, file, surface) {
  const all = [0, 0, file.width, file.height];
  const [frame, tools] = [el("div", { class: "mosaic" }), el("div", {})];
  const regionOf = ({ box, polygon }) =>
    polygon ? { polygon: polygon.map((point) => point.map(Math.round)) } : { box: box.map(Math.round) };
  const shapeOf = (mark) => (boundsOf(mark) ? {} : { box: all });
  const zoomIn = button("Zoom to the selection", () => visit(surface.selection), {
    class: "small",
    disabled: true,
  });
  const zoomOut = button("Whole mosaic", () => zoom(all), { class: "small" });
  function zoom(window) {
    showMosaic(frame, project, file, surface, window, TALLEST_REM);
    zoomOut.disabled = window === all;
  }
  function visit(shape) {
    zoom(widened(shape, 0.25, file));
    surface.node.focus();
  }
  const chooseTool = (tool) => {
    const hadFocus = tools.contains(document.activeElement);
    surface.outlines = tool === "outline";
    fill(tools, segmented("Tool", TOOLS, tool, chooseTool));
    if (hadFocus) tools.querySelector(`[name=${tool}]`).focus();
  };
  surface.addEventListener("select", () => (zoomIn.disabled = !surface.selection));
  chooseTool("box");
  zoom(all);
  const node = stack(el("div", { class: "sunken" }, frame), row(tools, zoomIn, zoomOut));
  return {
    node,
    hint: "Drag over an area of one kind, or use the arrow keys, then name it.",
    shapeOf,
    regionOf,
    visit,
  };
}
