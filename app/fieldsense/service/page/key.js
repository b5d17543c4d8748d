// The service's key: asked for once, and kept for this tab only.

import { byId } from "./shared/dom.js";

const STORED_AS = "fieldsense-key";
let asking = null;

export const storedKey = () => sessionStorage.getItem(STORED_AS);

export function forgetKey() {
  sessionStorage.removeItem(STORED_AS);
  location.reload();
}

/** Resolves when a key has been entered. Requests that are refused together share one question. */
export function askForKey() {
  asking ??= new Promise((resolve) => {
    const [form, input] = [byId("key-form"), byId("key")];
    byId("key-refused").hidden = storedKey() === null;
    sessionStorage.removeItem(STORED_AS);
    form.hidden = false;
    input.focus();
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(STORED_AS, input.value.trim());
      form.reset();
      form.hidden = true;
      asking = null;
      resolve();
    };
  });
  return asking;
}
