// Files and folders that are chosen, or dropped anywhere on the page. Each comes as `{file, path}`.

import { button, el } from "../shared/dom.js";

const byPath = (one, other) => one.path.localeCompare(other.path, undefined, { numeric: true });
const isHidden = (name) => name.startsWith(".");

/** A button that opens the browser's chooser of files, or of a folder. */
export function chooseButton(text, onFiles, { folder, ...attributes } = {}) {
  const onchange = () => {
    const chosen = [...input.files].map((file) => ({ file, path: file.webkitRelativePath || file.name }));
    input.value = "";
    onFiles(
      folder ? chosen.filter(({ path }) => !path.split("/").slice(1).some(isHidden)).sort(byPath) : chosen,
    );
  };
  const input = el("input", {
    type: "file",
    multiple: true,
    webkitdirectory: folder,
    hidden: true,
    onchange,
  });
  return [button(text, () => input.click(), attributes), input];
}

export function acceptDrops(onFiles) {
  const holdsFiles = (event) => event.dataTransfer.types.includes("Files");
  const highlight = (on) => document.body.classList.toggle("dragging", on);
  addEventListener("dragover", (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    highlight(true);
  });
  addEventListener("dragleave", (event) => event.relatedTarget || highlight(false));
  addEventListener("drop", async (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    highlight(false);
    const found = [...event.dataTransfer.items].map(async (item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      if (entry?.isDirectory) return (await filesIn(entry)).sort(byPath);
      return file ? [{ file, path: file.name }] : [];
    });
    onFiles((await Promise.all(found)).flat());
  });
}

async function filesIn(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [{ file, path: entry.fullPath.slice(1) }];
  }
  const [reader, children] = [entry.createReader(), []];
  // A reader gives a folder in batches.
  const nextBatch = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  for (let batch = await nextBatch(); batch.length; batch = await nextBatch()) children.push(...batch);
  return (await Promise.all(children.filter((child) => !isHidden(child.name)).map(filesIn))).flat();
}
