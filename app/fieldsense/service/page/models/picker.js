// The choice of model.

import { breakable, byId, el, fill } from "../shared/dom.js";
import { drawing } from "../shared/icons.js";
import { allBirdsCard } from "./all-birds.js";

/** Returns the function that marks the model of a name, or else the first shipped one for sound, and returns its card. */
export function showPicker(served, onChoose) {
  const allBirds = allBirdsCard();
  // The shipped models keep their places when a user publishes another.
  const cards = served
    .filter((card) => card.name !== allBirds.name)
    .sort((one, other) => (other.name === other.domain) - (one.name === one.domain));
  // It stands after the first model that points to it, whether or not it has been downloaded.
  if (allBirds) cards.splice(1 + cards.findIndex((card) => card.page?.wider_model), 0, allBirds);
  const radios = cards.map(({ name }) =>
    el("input", {
      type: "radio",
      name: "model",
      class: "unseen",
      value: name,
      onchange: () => onChoose(name),
    }),
  );
  const tile = ({ name, page }, index) => {
    const words = el("span", {}, el("strong", {}, breakable(name)), el("small", {}, page?.title));
    return el("label", { class: "model" }, radios[index], drawing(page?.icon), words);
  };
  fill(byId("picker"), el("legend", { class: "unseen" }, "Model"), cards.map(tile));
  return (name) => {
    const named = cards.findIndex((card) => card.name === name);
    const shipped = cards.findIndex((card) => card.name === card.domain && card.input === "audio");
    const index = [named, shipped, cards.indexOf(served[0]), 0].find((each) => each >= 0);
    radios[index].checked = true;
    return cards[index];
  };
}
