// "That's wrong" and "Teach it this": take a result's file, with its right label, into a project.

import { goTo } from "../shared/address.js";
import { servedCards } from "../shared/api.js";
import { dialog } from "../shared/dialog.js";
import { button, el, row } from "../shared/dom.js";
import { takesSpecies } from "../shared/domains.js";
import { selectField } from "../shared/fields.js";
import { icon } from "../shared/icons.js";
import { errorNotice } from "../shared/notices.js";
import { labelField, spelledAsKnown } from "./label-form.js";
import { projectNameField } from "./overview.js";
import { createProject, listProjects, projectNamed } from "./project.js";
import { upload } from "./uploads.js";

export function teachButtons(job) {
  if (!job.card.page?.teachable || job.lines) return null;
  // A project corrects an XTF file itself, but takes any picture as it is.
  if (job.options.waterfall) {
    return el(
      "small",
      {},
      "To teach it this seabed, download the sonar image below and add that to a project.",
    );
  }
  const { label } = job.reply;
  const small = (text, lesson) => button(text, () => teach(job, lesson), { class: "small" });
  return row(
    label && small("That's wrong", { wrong: label }),
    small([icon("plus"), "Teach it this"], { right: label }),
    job.mode === "scan" && el("small", {}, "Opens this file in a project, to mark what is in it."),
  );
}

/** `wrong` is the label to deny, `right` the one to suggest, and `region` the part of the file that is meant. */
export async function teach(job, { wrong, right, region }) {
  const { card } = job;
  const title = wrong ? `That's not ${wrong}` : "Teach it this";
  let projects;
  try {
    projects = await listProjects();
  } catch (error) {
    return dialog(title, errorNotice(error), "Close");
  }
  const suited = projects.filter((each) => each.domain === card.domain).map((each) => each.name);
  const usual =
    projects.find((each) => each.name === card.name) ?? projects.find((each) => each.from === card.name);
  const taken = new Set([...projects, ...servedCards()].map((each) => each.name));
  let free = `my-${card.name}`.replace(/[^\p{L}\p{N}_ -]/gu, "-");
  for (let number = 2; taken.has(free); number++) free = `${free.replace(/-\d+$/, "")}-${number}`;

  const names = [
    ...projects.flatMap((each) => (each.domain === card.domain ? each.labels : [])).map((each) => each.label),
    ...card.labels,
  ];
  const asksLabel = job.mode === "predict" || region;
  const label =
    asksLabel &&
    labelField(wrong ? "What is it? Leave this empty if you do not know." : "What is it?", names, {
      value: right,
      required: !wrong,
    });
  const choice = selectField(
    "project",
    "Project",
    [...suited.map((name) => [name, name]), ["", "A new project"]],
    usual?.name,
  );
  const keeps = el(
    "label",
    { class: "choice" },
    el("input", { type: "checkbox", name: "keep", checked: true }),
    takesSpecies(card)
      ? `Learn with ${card.name}'s features, and only my labels`
      : `Start from what ${card.name} knows`,
  );
  const fresh = el("fieldset", { class: "stack tight" }, projectNameField(free), keeps);
  choice.hidden = !suited.length;
  choice.onchange = () => (fresh.hidden = fresh.disabled = choice.querySelector("select").value !== "");
  choice.onchange();

  let made;
  const check = async (given) => {
    // After a failed upload, a second try must not make the project again.
    if (!given.project && made?.name !== given.name.trim()) {
      made = await createProject({
        name: given.name.trim(),
        domain: card.domain,
        from: given.keep && card.name,
      });
    }
    const project = projectNamed(given.project || made.name);
    const [{ id }] = await upload(project, [{ file: job.file, path: job.name }]);
    const named = given.label?.trim() && spelledAsKnown(given.label, names);
    const answers = [wrong && wrong !== named && { label: wrong, present: false }, named && { label: named }];
    await project.annotate(answers.filter(Boolean).map((each) => ({ file: id, ...region, ...each })));
    job.unsaved = false;
    goTo({ project: project.name, file: id });
  };
  await dialog(
    title,
    [label, choice, fresh, el("small", {}, "The project keeps a copy of the file on the service.")],
    "Add to the project",
    { check },
  );
}
