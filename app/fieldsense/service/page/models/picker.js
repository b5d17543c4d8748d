// The choice of model. It is kept in the address, so that a bookmark or a reload returns to it.

import { byId, el } from "../shared/dom.js";
import { drawing } from "../shared/icons.js";

const nameInAddress = () => new URLSearchParams(location.hash.slice(1)).get("model");

export function showPicker(cards, onChoose) {
  const radios = cards.map((card) => {
    const onchange = () => {
      history.replaceState(null, "", `#${new URLSearchParams({ model: card.name })}`);
      onChoose(card);
    };
    const radio = el("input", { type: "radio", name: "model", class: "unseen", value: card.name, onchange });
    const words = el("span", {}, el("strong", {}, card.name), el("small", {}, card.page?.title));
    byId("picker").append(el("label", { class: "model" }, radio, drawing(card.page?.icon), words));
    return radio;
  });
  const followAddress = () => {
    const named = cards.findIndex((card) => card.name === nameInAddress());
    const shipped = cards.findIndex((card) => card.name === card.domain);
    const index = [named, shipped, 0].find((each) => each >= 0);
    radios[index].checked = true;
    onChoose(cards[index]);
  };
  addEventListener("hashchange", followAddress);
  followAddress();
}

export function chooseModel(name) {
  location.hash = new URLSearchParams({ model: name });
}
