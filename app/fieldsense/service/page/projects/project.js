// One project on the service, and what the page last heard of it. It sends "changed" when it hears anew.

import { apiUrl, jsonBody, send, sendForJson } from "../shared/api.js";
import { el } from "../shared/dom.js";

const POLL_MS = 500;
const opened = new Map();

export const listProjects = async () => (await sendForJson(apiUrl(["projects"]))).projects;
export const createProject = (wish) => sendForJson(apiUrl(["projects"]), { body: jsonBody(wish) });

/** The same object for each visit, so that an upload and the steps to undo outlast a change of view. */
export function projectNamed(name) {
  if (!opened.has(name)) opened.set(name, new Project(name));
  return opened.get(name);
}

/** Only the keys that say where something is. */
export const regionOf = ({ file, start, end, box, polygon }) => ({ file, start, end, box, polygon });

class Project extends EventTarget {
  facts = null;
  figures = {};
  /** Shows the progress of uploads, and what came of them. */
  uploads = el("div", { class: "stack tight" });
  #steps = [];
  #given = new Set();
  #writing = Promise.resolve();
  #refreshes = 0;
  #poll;

  constructor(name) {
    super();
    this.name = name;
  }

  url(path, options) {
    return apiUrl(["projects", this.name, ...path], options);
  }

  get(path, options) {
    return sendForJson(this.url(path, options));
  }

  post(path, value = {}) {
    return sendForJson(this.url(path), { body: jsonBody(value) });
  }

  delete(path, options) {
    return send(this.url(path, options), { method: "DELETE" });
  }

  get labels() {
    return this.facts.labels.map(({ label }) => label);
  }

  /** Those given on this visit, then the commonest. */
  get usualLabels() {
    const byCount = this.facts.labels
      .toSorted((one, other) => other.count - one.count)
      .map(({ label }) => label);
    return [...new Set([...[...this.#given].filter((label) => byCount.includes(label)), ...byCount])];
  }

  get canUndo() {
    return this.#steps.length > 0;
  }

  async refresh() {
    const mine = ++this.#refreshes;
    const facts = await this.get([]);
    if (mine !== this.#refreshes) return;
    this.facts = facts;
    clearTimeout(this.#poll);
    // A service that restarts meanwhile is asked again.
    const again = () => (this.#poll = setTimeout(() => this.refresh().catch(again), POLL_MS));
    if (facts.training) again();
    this.dispatchEvent(new Event("changed"));
  }

  /** Takes the figures that came with the review queue, or else asks for them. */
  async refreshFigures(figures) {
    this.figures = figures ?? (await this.get(["figures"]));
    await this.refresh();
  }

  /** Saves annotations as one step to undo, which `undo` gives back with its `context`. */
  annotate(annotations, context) {
    return this.#inOrder(async () => {
      const step = { ...context, ids: [] };
      for (const each of annotations) {
        step.ids.push((await this.post(["annotations"], each)).id);
        this.#given.add(each.label);
        if (step.ids.length === 1) this.#steps.push(step);
      }
    });
  }

  undo() {
    return this.#inOrder(async () => {
      const step = this.#steps.at(-1);
      while (step?.ids.length) {
        // It may have been removed since, here or in another tab.
        await this.delete(["annotations", step.ids.at(-1)]).catch((error) => {
          if (!error.code.endsWith("not_found")) throw error;
        });
        step.ids.pop();
      }
      return this.#steps.pop();
    });
  }

  async remove() {
    await this.delete([], { confirm: this.name });
    opened.delete(this.name);
  }

  /** Keys may be pressed faster than the service answers. */
  #inOrder(work) {
    const done = this.#writing.then(work);
    this.#writing = done.catch(() => {});
    return done;
  }
}
