// Start the page.

import { showAbout } from "./about.js";
import { errorNotice } from "./advice.js";
import { listModels } from "./shared/api.js";
import { button, byId, el, fill } from "./shared/dom.js";
import { setUpIntake } from "./intake.js";
import { forgetKey, storedKey } from "./key.js";
import { showPicker } from "./picker.js";
import { setUpResults } from "./results.js";

try {
  const cards = await listModels();
  const takeInputsFor = setUpIntake(setUpResults(cards));
  showPicker(cards, (card) => {
    takeInputsFor(card);
    showAbout(card);
  });
  // A link cannot carry the key, which the API's own page needs.
  byId(storedKey() === null ? "api-link" : "forget-key").hidden = false;
  byId("forget-key").onclick = forgetKey;
  byId("workspace").hidden = false;
} catch (error) {
  fill(
    byId("trouble"),
    errorNotice(
      error,
      el(
        "div",
        {},
        button("Try again", () => location.reload()),
      ),
    ),
  );
}
