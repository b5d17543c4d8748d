// Start the page, and show what its address names: a model, the projects, or one project.

import { acceptDrops } from "./input/dropping.js";
import { setUpIntake } from "./input/intake.js";
import { birdnetOffer } from "./models/all-birds.js";
import { showAbout } from "./models/card.js";
import { showPicker } from "./models/picker.js";
import { showProjects } from "./projects/overview.js";
import { showProject } from "./projects/view.js";
import { addResults, resumeWith, setUpResults } from "./results/list.js";
import { inAddress, linkTo } from "./shared/address.js";
import { forgetKey, listModels, servedCards, storedKey } from "./shared/api.js";
import { button, byId, fill, row } from "./shared/dom.js";
import { errorNotice } from "./shared/notices.js";

const intake = setUpIntake(addResults);
let [pickerCards, markModel, onDrop] = [];
let shown = new AbortController();

function showModel(name) {
  // The list is read again after a download, and after a project is published.
  if (pickerCards !== servedCards()) markModel = showPicker((pickerCards = servedCards()), chooseModel);
  const card = markModel(name);
  intake.setCard(card);
  fill(byId("offer"), !card.input && birdnetOffer(followAddress));
  byId("about").hidden = !card.input;
  if (card.input) showAbout(card);
  byId("to-models").href = linkTo({ model: card.name });
  resumeWith(card);
  return intake.give;
}

function chooseModel(name) {
  history.replaceState(null, "", linkTo({ model: name }));
  followAddress();
}

function followAddress() {
  const place = inAddress();
  const teaching = "projects" in place || "project" in place;
  shown.abort();
  shown = new AbortController();
  for (const audio of document.querySelectorAll("audio")) audio.pause();
  [byId("workspace").hidden, byId("teaching").hidden] = [teaching, !teaching];
  [byId("to-models").ariaCurrent, byId("to-projects").ariaCurrent] = teaching
    ? [null, "page"]
    : ["page", null];
  fill(byId("teaching"));
  onDrop = null;
  if (place.project) onDrop = showProject(place, byId("teaching"), shown.signal);
  else if (teaching) showProjects(byId("teaching"));
  else onDrop = showModel(place.model);
}

try {
  await listModels();
  setUpResults();
  acceptDrops((inputs) => onDrop?.(inputs));
  addEventListener("hashchange", followAddress);
  followAddress();
  // A link cannot carry the key, which the API's own page needs.
  byId(storedKey() === null ? "api-link" : "forget-key").hidden = false;
  byId("forget-key").onclick = forgetKey;
} catch (error) {
  fill(byId("trouble"), errorNotice(error, row(button("Try again", () => location.reload()))));
}
