// The first step of a project: its files, and the editor that suits each.

import { chooseButton } from "../input/dropping.js";
import { modeFor } from "../results/mode.js";
import { inAddress, linkTo } from "../shared/address.js";
import { breakable, button, el, fill, muted, onKeys, paged, row, section } from "../shared/dom.js";
import { invitation } from "../shared/domains.js";
import { counted, elapsed, whole } from "../shared/format.js";
import { showingErrors } from "../shared/notices.js";
import { markingEditor } from "./marking.js";
import { photoGrid } from "./photos.js";
import { addFiles } from "./uploads.js";

const PAGE = 100;

export async function labelView(project, place, signal) {
  const { page, input } = project.facts;
  const add = (inputs) => addFiles(project, inputs);
  const formats =
    input === "audio"
      ? "WAV, FLAC, MP3, M4A or Ogg"
      : page?.maps_rasters
        ? "XTF lines, or mosaics and tiles as GeoTIFF, PNG or JPEG"
        : "JPEG, PNG, HEIC, WebP or TIFF";
  const words = el(
    "div",
    {},
    el("h2", {}, invitation(project.facts)),
    muted(`${formats}, and any labels that you have.`),
  );
  const buttons = row(
    chooseButton("Choose files", add, { class: "primary" }),
    chooseButton("Choose a folder", add, { folder: true, class: "wide-only" }),
  );
  const intake = el(
    "section",
    { class: "panel intake" },
    el("div", { class: "drop" }, words, buttons),
    project.uploads,
  );
  const [body, trouble] = [el("div", { class: "work" }), el("div", { role: "alert" })];

  async function draw(wanted) {
    const { files } = await project.get(["files"]);
    const isMarked = (file) =>
      input === "audio" || (page?.maps_rasters && modeFor(project.facts, file) === "scan");
    const { marked = [], photos = [] } = Object.groupBy(files, (file) =>
      isMarked(file) ? "marked" : "photos",
    );
    const reload = () => Promise.all([draw(), project.refreshFigures()]);
    fill(
      body,
      marked.length > 0 && fileEditors(project, marked, wanted, reload),
      photos.length > 0 && photoGrid(project, photos, reload),
    );
  }

  const onAdded = ({ detail }) =>
    showingErrors(trouble, () =>
      Promise.all([
        draw(detail.find((each) => "id" in each)?.id ?? inAddress().file),
        project.refreshFigures(),
      ]),
    );
  project.addEventListener("added", onAdded, { signal });
  onKeys({ u: () => body.querySelector("button[name=undo]:enabled")?.click() }, signal);
  await draw(place.file);
  return [intake, trouble, body];
}

/** A list of recordings or mosaics, over the editor of the chosen one. */
function fileEditors(project, files, wanted, reload) {
  const editor = el("div", {});
  const entries = new Map(
    files.map((file) => [file, button(null, () => choose(file, true), { class: "file" })]),
  );
  const describe = (file) => {
    const size = file.duration
      ? elapsed(Math.round(file.duration))
      : `${whole(file.width)} × ${whole(file.height)}`;
    return fill(
      entries.get(file),
      el("span", {}, breakable(file.name), el("small", { class: "note" }, file.labels.join(", "))),
      el("small", { class: "number" }, size),
    );
  };
  const choose = (file, byUser) => {
    for (const [each, entry] of entries) entry.ariaCurrent = each === file ? "true" : null;
    if (byUser) history.replaceState(null, "", linkTo({ project: project.name, file: file.id }));
    const after = files[files.indexOf(file) + 1];
    const onLabels = (labels) => describe(Object.assign(file, { labels }));
    fill(
      editor,
      markingEditor(project, file, {
        onLabels,
        onRemoved: reload,
        next: after && (() => choose(after, true)),
      }),
    );
    if (byUser) editor.querySelector(".surface").focus();
  };
  choose(files.find((file) => `${file.id}` === `${wanted}`) ?? files[0]);
  const listed = paged(files, PAGE, (shown) => shown.map(describe));
  return [editor, section(counted(files.length, "file"), el("div", { class: "file-list" }, listed))];
}
