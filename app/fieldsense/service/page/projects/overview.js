// The list of projects, and the form that makes one.

import { goTo, linkTo } from "../shared/address.js";
import { servedCards } from "../shared/api.js";
import { breakable, el, fill, muted } from "../shared/dom.js";
import { takesSpecies } from "../shared/domains.js";
import { form, selectField, textField } from "../shared/fields.js";
import { counted } from "../shared/format.js";
import { drawing } from "../shared/icons.js";
import { errorNotice, showingErrors } from "../shared/notices.js";
import { createProject, listProjects } from "./project.js";

const STEPS = [
  ["Label", "Drop in your files. Mark a call, draw an area or name a photo."],
  ["Review", "It finds more like them. You answer yes or no with one key."],
  ["Publish", "Your model is served beside the others, and downloads as a file."],
];

export async function showProjects(node) {
  const body = el("div", { class: "stack" });
  fill(node, body);
  try {
    const projects = await listProjects();
    const step = ([title, text]) => el("li", {}, el("strong", {}, title), muted(text));
    fill(
      body,
      projects.length > 0 && [
        el("h2", {}, "Your projects"),
        el("div", { class: "projects" }, projects.map(projectTile)),
      ],
      el(
        "section",
        { class: "panel stack welcome" },
        el("h2", {}, "Teach it your own site, sonar or species"),
        el("ol", { class: "steps" }, STEPS.map(step)),
        newProjectForm(),
      ),
    );
  } catch (error) {
    fill(body, errorNotice(error));
  }
}

function projectTile({ name, page, files, labels, published }) {
  const facts = [page?.title, counted(files, "file"), counted(labels.length, "label")].filter(Boolean);
  const words = el("span", {}, el("strong", {}, breakable(name)), el("small", {}, facts.join(" · ")));
  const badge = published && el("span", { class: "badge" }, "Published");
  return el("a", { class: "model", href: linkTo({ project: name }) }, drawing(page?.icon), words, badge);
}

export const projectNameField = (value) =>
  textField("name", "Project name", {
    value,
    required: true,
    maxlength: 60,
    placeholder: "Such as north-marsh",
  });

function newProjectForm() {
  const cards = servedCards().filter((card) => card.page?.teachable);
  const domains = [...new Map(cards.map((card) => [card.domain, card.page.title]))];
  const [start, trouble] = [el("div", { class: "field" }), el("div", { role: "alert" })];
  const showStarts = (domain) => {
    const models = cards
      .filter((card) => card.domain === domain)
      .map((card) => [
        card.name,
        takesSpecies(card) ? `${card.name}'s features only` : `The model ${card.name}`,
      ]);
    fill(start, selectField("from", "Start from", [["", "Nothing: only my labels"], ...models]));
  };
  const subject = selectField("domain", "Subject", domains);
  subject.onchange = (event) => showStarts(event.target.value);
  showStarts(domains[0]?.[0]);
  const create = ({ name, domain, from }) =>
    showingErrors(trouble, async () => {
      const made = await createProject({ name: name.trim(), domain, from: from || undefined });
      goTo({ project: made.name });
    });
  const node = form("Create project", [projectNameField(), subject, start], create);
  node.lastChild.className = "primary";
  return [node, trouble];
}
