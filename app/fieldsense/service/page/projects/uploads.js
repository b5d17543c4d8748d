// Add files, and tables of labels, to a project.

import { sendForJson } from "../shared/api.js";
import { askBeforeLeaving, dialog } from "../shared/dialog.js";
import { announce, breakable, button, chips, el, list, paged, stack } from "../shared/dom.js";
import { counted, sentence, whole } from "../shared/format.js";
import { runningDownload, showDownload } from "../shared/networks.js";
import { plain } from "../shared/notices.js";

const FILES_A_REQUEST = 6;
const BYTES_A_REQUEST = 20e6;
const MOST_NAMED = 8;
const LABEL_TABLE = /\.(txt|csv|tsv|geojson|gpkg|shp|shx|dbf|prj|cpg)$/i;
let running = 0;
askBeforeLeaving(() => running > 0);

const folderOf = ({ path }) => path.split("/").at(-2);
const stemOf = ({ path }) => path.replace(/\.[^./]*$/, "");

/** Resolves to an entry for each input: a file, an import or an error. */
export function upload(project, inputs, label, request) {
  const body = new FormData();
  for (const { file, path } of inputs) body.append("file", file, path ?? file.name);
  return sendForJson(project.url(["files"], { label }), { ...request, body });
}

/** The project sends "added" with the entries when all are in. */
export async function addFiles(project, inputs) {
  const { tables = [], media = [] } = Object.groupBy(inputs, ({ path }) =>
    LABEL_TABLE.test(path) ? "tables" : "media",
  );
  const byFolder = !holdLabels(tables, media) && (await foldersAreLabels(media));
  if (byFolder === null || !inputs.length) return;
  const groups = [...Map.groupBy(media, (input) => (byFolder ? folderOf(input) : undefined))];
  // A table can only be matched to files that are there.
  const requests = [
    ...groups.flatMap(([label, some]) => batches(some.map((each) => [each])).map((batch) => [label, batch])),
    ...batches(Map.groupBy(tables, stemOf).values()).map((batch) => [undefined, batch]),
  ];
  const controller = new AbortController();
  const [bar, words] = [
    el("progress", { "aria-label": "Upload", max: inputs.length }),
    el("span", { class: "muted" }),
  ];
  const progress = el(
    "div",
    { class: "progress" },
    bar,
    words,
    button("Cancel", () => controller.abort(), { class: "quiet" }),
  );
  project.uploads.querySelector(".report")?.remove();
  project.uploads.append(progress);
  const entries = [];
  running += 1;
  for (const [label, batch] of requests) {
    const show = (share) => (bar.value = entries.length + 0.5 * share * batch.length);
    show(0);
    words.textContent = `Adding ${whole(entries.length + 1)} of ${whole(inputs.length)}`;
    const timer = setInterval(async () => {
      const download = await runningDownload();
      if (download) showDownload(download, el("progress", {}), words);
    }, 2000);
    try {
      entries.push(...(await upload(project, batch, label, { signal: controller.signal, onProgress: show })));
    } catch (error) {
      if (!controller.signal.aborted) entries.push(...batch.map(({ path }) => ({ name: path, error })));
    }
    clearInterval(timer);
  }
  running -= 1;
  progress.replaceWith(report(entries));
  project.dispatchEvent(new CustomEvent("added", { detail: entries }));
}

/** A text that is named for no recording is more likely a note, or a recorder's settings. */
function holdLabels(tables, media) {
  const start = ({ file }) => file.name.split(".")[0].toLowerCase();
  const names = new Set(media.map(start));
  return tables.some((each) => !/\.txt$/i.test(each.path) || names.has(start(each)));
}

/** Folders may be named for labels or for sites, and only the user knows which. Null cancels. */
async function foldersAreLabels(inputs) {
  const names = [...new Set(inputs.map(folderOf))].filter(Boolean);
  if (!names.length) return false;
  const choice = (value, text) =>
    el(
      "label",
      { class: "choice" },
      el("input", { type: "radio", name: "use", value, required: true }),
      text,
    );
  const shown =
    names.length > MOST_NAMED
      ? [...names.slice(0, MOST_NAMED), `and ${names.length - MOST_NAMED} more`]
      : names;
  const choices = stack(
    choice("labels", "Yes, label each file by its folder"),
    choice("places", "No, I will label them here"),
  );
  const given = await dialog("Are these folders' names labels?", [chips(shown), choices], "Add the files");
  return given && given.use === "labels";
}

/** Each of `sets` stays in one request, as the files of a shapefile must. */
function batches(sets) {
  const all = [];
  let bytes = Infinity;
  for (const inputs of sets) {
    const size = inputs.reduce((sum, { file }) => sum + file.size, 0);
    bytes += size;
    if (bytes > BYTES_A_REQUEST || all.at(-1).length >= FILES_A_REQUEST) {
      all.push([]);
      bytes = size;
    }
    all.at(-1).push(...inputs);
  }
  return all;
}

function report(entries) {
  const added = entries.filter((each) => "id" in each).length;
  const imported = entries.reduce((sum, each) => sum + (each.imported ?? 0), 0);
  const words = [
    `Added ${counted(added, "file")}`,
    imported && `imported ${counted(imported, "label")}`,
  ].filter(Boolean);
  const done = added || !imported ? `${words.join(" and ")}.` : sentence(words[1]);
  const notes = entries.flatMap(({ name, error, warnings = [] }) =>
    (error ? [error.message] : warnings).map((text) => [
      el("strong", {}, breakable(name)),
      ": ",
      plain(text),
    ]),
  );
  announce(done);
  return el(
    "div",
    { class: "stack tight report" },
    el("small", {}, done),
    notes.length > 0 &&
      el(
        "div",
        { class: "notice" },
        paged(notes, MOST_NAMED, (shown) => list(shown)),
      ),
  );
}
