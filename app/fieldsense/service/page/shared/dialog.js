// Questions that must be answered before the page goes on.

import { button, el, fill, muted } from "./dom.js";
import { errorNotice } from "./notices.js";

/** Resolves to the form's values by name, or to null if the user cancels. `check` may throw to keep it open. */
export function dialog(title, children, action, { check, danger } = {}) {
  return new Promise((resolve) => {
    let values = null;
    const trouble = el("div", { role: "alert" });
    const accept = el("button", { class: danger ? "danger" : "primary" }, action);
    const onsubmit = async (event) => {
      event.preventDefault();
      const given = Object.fromEntries(new FormData(event.target));
      accept.disabled = true;
      try {
        await check?.(given);
        values = given;
        node.close();
      } catch (error) {
        fill(trouble, errorNotice(error));
      }
      accept.disabled = false;
    };
    const onclose = () => {
      node.remove();
      resolve(values);
    };
    const buttons = el(
      "div",
      { class: "row end" },
      button("Cancel", () => node.close()),
      accept,
    );
    const content = el("form", { class: "stack", onsubmit }, el("h2", {}, title), children, trouble, buttons);
    const node = el("dialog", { class: "panel", "aria-label": title, onclose }, content);
    document.body.append(node);
    node.showModal();
  });
}

export async function confirmed(question, detail, action) {
  return (await dialog(question, muted(detail), action, { danger: true })) !== null;
}

/** The browser asks before a reload or a closed tab, whenever `isUnsaved()` holds. */
export function askBeforeLeaving(isUnsaved) {
  addEventListener("beforeunload", (event) => isUnsaved() && event.preventDefault());
}
