// The frame around one project: its name, its three steps, and the panel of its progress.

import { goTo, linkTo } from "../shared/address.js";
import { breakable, el, fill, row } from "../shared/dom.js";
import { drawing } from "../shared/icons.js";
import { errorNotice } from "../shared/notices.js";
import { labelView } from "./labelling.js";
import { projectNamed } from "./project.js";
import { reviewView } from "./review.js";
import { statusPanel } from "./status.js";
import { addFiles } from "./uploads.js";
import { versionsView } from "./versions.js";

const TABS = [
  ["label", "Label", labelView],
  ["review", "Review", reviewView],
  ["publish", "Publish", versionsView],
];

/** `place` is what the address holds, and `signal` is aborted when the user leaves. Returns the taker of drops. */
export function showProject(place, node, signal) {
  const project = projectNamed(place.project);
  const [current, , view] = TABS.find(([tab]) => tab === place.tab) ?? TABS[0];
  const link = ([tab, text], index) =>
    el(
      "a",
      { href: linkTo({ project: project.name, tab }), "aria-current": tab === current && "step" },
      el("span", { class: "step", "aria-hidden": "true" }, index + 1),
      text,
    );
  const back = el("a", { href: "#projects" }, "All projects");
  const draw = async () => {
    await project.refresh();
    const content = await view(project, place, signal);
    if (signal.aborted) return;
    const { page, from } = project.facts;
    const title = el("h2", { tabindex: -1 }, breakable(project.name));
    const subject = el("small", {}, [page?.title, from && `starts from ${from}`].filter(Boolean).join(", "));
    fill(
      node,
      el(
        "div",
        { class: "project" },
        el("header", {}, drawing(page?.icon), el("div", {}, title, subject), back),
        el(
          "div",
          { class: "work" },
          el("nav", { class: "tabs", "aria-label": "Steps" }, TABS.map(link)),
          content,
        ),
        statusPanel(project, signal),
      ),
    );
    (node.querySelector("[data-first]") ?? title).focus({ preventScroll: true });
  };
  draw().catch((error) => signal.aborted || fill(node, errorNotice(error, row(back))));
  return (inputs) => {
    if (current !== "label") goTo({ project: project.name });
    addFiles(project, inputs);
  };
}
