// The choice of model. It is kept in the address, so that a bookmark or a reload returns to it.

import { byId, el } from "../shared/dom.js";
import { subject } from "../shared/domains.js";
import { icon } from "../shared/icons.js";

const nameInAddress = () => new URLSearchParams(location.hash.slice(1)).get("model");

export function showPicker(cards, onChoose) {
  const radios = cards.map((card) => {
    const onchange = () => {
      history.replaceState(null, "", `#${new URLSearchParams({ model: card.name })}`);
      onChoose(card);
    };
    const radio = el("input", { type: "radio", name: "model", class: "unseen", value: card.name, onchange });
    const words = el("span", {}, el("strong", {}, card.name), el("small", {}, subject(card)));
    byId("picker").append(el("label", { class: "model" }, radio, icon(card.domain), words));
    return radio;
  });
  const followAddress = () => {
    const place = (name) => cards.findIndex((card) => card.name === name);
    const index = [place(nameInAddress()), place("birdsong"), 0].find((each) => each >= 0);
    radios[index].checked = true;
    onChoose(cards[index]);
  };
  addEventListener("hashchange", followAddress);
  followAddress();
}

export function chooseModel(name) {
  location.hash = new URLSearchParams({ model: name });
}
