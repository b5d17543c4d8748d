// Name photos or tiles, several at a time.

import { announce, breakable, button, el, fill, paged, stack } from "../shared/dom.js";
import { counted, whole } from "../shared/format.js";
import { icon } from "../shared/icons.js";
import { showingErrors } from "../shared/notices.js";
import { findMore, labelForm } from "./label-form.js";
import { removeFiles } from "./marking.js";
import { projectImage } from "./media.js";

const PAGE = 48;
const THUMBNAIL_SIDE = 320;

export function photoGrid(project, files, reload) {
  const [grid, trouble, hint] = [
    el("div", {}),
    el("div", { role: "alert" }),
    el("p", { class: "muted", "aria-live": "polite" }),
  ];
  const tiles = new Map(files.map((file) => [file, photoTile(project, file)]));
  const chosen = () => files.filter((file) => tiles.get(file).box.checked);
  const change = (work) =>
    showingErrors(trouble, async () => {
      try {
        await work();
      } finally {
        const [{ files: now }] = await Promise.all([project.get(["files"]), project.refresh()]);
        const labels = new Map(now.map((file) => [file.id, file.labels]));
        for (const [file, tile] of tiles) tile.name(labels.get(file.id) ?? []);
        showChoice();
      }
      await project.refreshFigures();
    });
  const name = (label) =>
    change(async () => {
      const named = chosen();
      await project.annotate(named.map(({ id }) => ({ file: id, label })));
      tiles.get(named.at(-1)).box.focus({ preventScroll: true });
      check(() => false);
      announce(`Named ${whole(named.length)} as ${label}.`);
    });
  const check = (isWanted) => {
    for (const [file, tile] of tiles) tile.box.checked = isWanted(file);
    showChoice();
  };
  const quiet = (text, onclick, attributes) => button(text, onclick, { class: "quiet", ...attributes });
  const similar = button([icon("search"), "Find more like this"], () =>
    findMore(project, { file: chosen()[0].id }, chosen()[0].labels[0] ?? naming.input.value.trim()),
  );
  const undo = quiet([icon("undo"), "Undo"], () => change(() => project.undo()), { name: "undo" });
  const remove = quiet("Remove", () =>
    showingErrors(trouble, async () => (await removeFiles(project, chosen())) && reload()),
  );
  const unnamed = quiet("Select the unnamed", () => check((file) => !file.labels.length));
  const none = quiet("Select none", () => check(() => false));
  const naming = labelForm(project, "Name them", name, [similar]);

  function showChoice() {
    const [count, left] = [chosen().length, files.filter((file) => !file.labels.length).length];
    hint.textContent = count
      ? `${whole(count)} selected`
      : "Select those of one kind, then name them. Shift selects a run.";
    naming.submit.disabled = remove.hidden = none.hidden = !count;
    naming.submit.textContent = count > 1 ? "Name them" : "Name it";
    [similar.disabled, unnamed.hidden] = [count !== 1, !left];
    undo.hidden = undo.disabled = !project.canUndo;
    naming.refresh();
  }

  let anchor = 0;
  grid.onclick = ({ target, shiftKey }) => {
    const index = files.findIndex((file) => tiles.get(file).box === target);
    if (index < 0) return;
    const run = shiftKey ? files.slice(Math.min(anchor, index), Math.max(anchor, index) + 1) : [];
    for (const file of run) tiles.get(file).box.checked = target.checked;
    anchor = index;
    showChoice();
  };
  grid.onkeydown = (event) => {
    if (event.key !== "Enter" || event.target.type !== "checkbox") return;
    event.preventDefault();
    if (!chosen().length) event.target.click();
    naming.input.focus();
    naming.input.select();
  };
  fill(
    grid,
    paged(files, PAGE, (shown) =>
      el(
        "div",
        { class: "photos" },
        shown.map((file) => tiles.get(file).node),
      ),
    ),
  );
  showChoice();
  const title = el(
    "div",
    { class: "row heading" },
    el("h3", {}, counted(files.length, "picture")),
    undo,
    unnamed,
    none,
    remove,
  );
  return el(
    "section",
    { class: "panel stack pad editor", "aria-label": "Pictures" },
    stack(title, hint),
    el("div", { class: "naming" }, naming.node, trouble),
    grid,
  );
}

function photoTile(project, file) {
  const [box, caption] = [el("input", { type: "checkbox", "aria-label": file.name }), el("span", {})];
  const name = (labels) => {
    file.labels = labels;
    fill(caption, breakable(labels.join(", ") || "Unnamed")).className = labels.length ? "named" : "muted";
  };
  name(file.labels);
  const image = projectImage(project, { file: file.id }, THUMBNAIL_SIDE, "");
  return { node: el("label", { class: "photo", title: file.name }, image, box, caption), box, name };
}
