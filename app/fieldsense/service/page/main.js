// Start the page.

import { setUpIntake } from "./input/intake.js";
import { showAbout } from "./models/card.js";
import { showPicker } from "./models/picker.js";
import { setUpResults } from "./results/list.js";
import { forgetKey, listModels, storedKey } from "./shared/api.js";
import { button, byId, fill, row } from "./shared/dom.js";
import { errorNotice } from "./shared/notices.js";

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
  fill(byId("trouble"), errorNotice(error, row(button("Try again", () => location.reload()))));
}
