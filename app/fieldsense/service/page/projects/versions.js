// A project's trained versions, the one that is served, and the project's export and removal.

import { chooseButton } from "../input/dropping.js";
import { detectionStats, heldOutStats } from "../models/card.js";
import { goTo } from "../shared/address.js";
import { listModels, modelUrl, send } from "../shared/api.js";
import { confirmed } from "../shared/dialog.js";
import { announce, button, disclosure, el, fill, list, muted, row, section } from "../shared/dom.js";
import { counted } from "../shared/format.js";
import { plain, showingErrors, warningsNotice } from "../shared/notices.js";
import { downloadButton, save } from "../shared/saving.js";
import { addFiles } from "./uploads.js";

export async function publishVersion(project, version) {
  await (version ? project.post(["publish"], { version }) : project.delete(["publish"]));
  await Promise.all([listModels(), project.refresh()]);
  announce(version ? `${project.name} is published.` : `${project.name} is no longer served.`);
}

export function versionsView(project, place, signal) {
  const [versions, status] = [el("div", { class: "stack" }), el("div", { role: "alert" })];
  const saver = (text, path, name) =>
    downloadButton(text, status, async ({ signal }) =>
      save((await send(project.url(path), { signal })).blob, name),
    );
  const act = (work) => () => showingErrors(status, work);

  function versionRow(
    { version, created, labels, annotations, held_out: score, detection, warnings },
    index,
  ) {
    const [title, served] = [`Version ${index + 1}`, version === project.facts.published];
    const remove = async () => {
      if (
        !(await confirmed(
          `Delete ${title.toLowerCase()}?`,
          "Its model file goes for good. Your labels stay.",
          "Delete",
        ))
      )
        return;
      await project.delete(["versions", version]);
      await project.refresh();
    };
    const made = new Date(created).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
    const facts = [made, counted(labels.length, "label"), counted(annotations, "example")].join(" · ");
    return el(
      "section",
      { class: "stack tight version", "aria-label": title },
      row(el("h4", {}, title), served && el("span", { class: "badge" }, "Published"), el("small", {}, facts)),
      score
        ? el("div", { class: "stats" }, detection && detectionStats(detection), heldOutStats(score))
        : muted("There were too few files to measure it."),
      index === project.facts.versions.length - 1
        ? warningsNotice(warnings)
        : warnings.length > 0 &&
            disclosure(version, counted(warnings.length, "training note"), list(warnings.map(plain))),
      row(
        button(
          served ? "Stop serving" : "Publish",
          act(() => publishVersion(project, served ? null : version)),
          { class: "small", name: version },
        ),
        saver("Model file", ["versions", version], `${project.name}.safetensors`),
        !served && button("Delete", act(remove), { class: "quiet" }),
      ),
    );
  }

  let drawn;
  function draw() {
    const state = JSON.stringify([project.facts.versions, project.facts.published]);
    if (state === drawn) return;
    drawn = state;
    const focused = versions.contains(document.activeElement) && document.activeElement.name;
    const rows = project.facts.versions.map(versionRow).reverse();
    const address = el("code", {}, modelUrl(project.name, "predict"));
    fill(
      versions,
      project.facts.published && muted("Programs post their files to ", address),
      rows.length ? rows : muted("There is none yet. Label some examples, then press “Train a version”."),
    );
    if (focused) versions.querySelector(`[name="${focused}"]`)?.focus();
  }

  async function removeProject() {
    const { files, versions } = project.facts;
    const detail = `Its ${counted(files, "file")}, their labels and ${counted(versions.length, "version")} go for good, and it is no longer served.`;
    if (!(await confirmed(`Delete the project ${project.name}?`, detail, "Delete"))) return;
    await project.remove();
    await listModels();
    goTo({ projects: "" });
  }

  project.addEventListener("changed", draw, { signal });
  draw();
  return [
    section("Versions", versions),
    status,
    section(
      "Your files and labels",
      muted(
        "The export holds the files with their labels, as ",
        el("code", {}, "fieldsense train"),
        " reads them. To import labels, drop Raven, Audacity, CSV or GeoJSON files with the files that they describe.",
      ),
      row(
        saver("Export", ["export"], `${project.name}.zip`),
        chooseButton(
          "Import labels",
          (inputs) => {
            goTo({ project: project.name });
            addFiles(project, inputs);
          },
          { class: "small" },
        ),
        button("Delete the project", act(removeProject), { class: "quiet warning" }),
      ),
    ),
  ];
}
