// The ways to hand something in: choosing, dropping, recording and typing.

import { readingForm } from "../forecast/reading-form.js";
import { placeFields } from "../models/all-birds.js";
import { button, byId, el, fill } from "../shared/dom.js";
import { formatsHint, invitation, takesSpecies } from "../shared/domains.js";
import { withDecimals } from "../shared/fields.js";
import { chooseButton } from "./dropping.js";
import { recordButton } from "./microphone.js";

/** `onInputs` gets the chosen card and a list of inputs. Returns `setCard(card)`, and `give(files)` for drops. */
export function setUpIntake(onInputs) {
  let chosen, soundCard, place, placeEntries;
  const placed = (input, card) => {
    const known = takesSpecies(card) && place?.checkValidity();
    return { ...input, place: known && withDecimals(Object.fromEntries(new FormData(place)), "lat", "lon") };
  };
  const give = (inputs) => {
    if (!inputs.length || !chosen.input || place?.reportValidity() === false) return;
    onInputs(
      chosen,
      inputs.map((input) => placed(input, chosen)),
    );
  };
  const choose = chooseButton("Choose files", give, { id: "choose", class: "primary" });
  const folder = chooseButton("Choose a folder", give, { folder: true, class: "wide-only" });

  // One recorder for all models, so that a recording can still be stopped after a change of model.
  const [recorderPanel, formPanel] = [el("div", {}), el("div", {})];
  const record = recordButton(recorderPanel, (recorded) =>
    onInputs(soundCard, [placed(recorded, soundCard)]),
  );
  fill(byId("intake-more"), recorderPanel, formPanel);

  function setCard(card) {
    chosen = card;
    if (card.input === "audio") soundCard = card;
    byId("intake").hidden = !card.input;
    if (!card.input) return;
    byId("intake-title").textContent = invitation(card);
    byId("intake-hint").textContent = formatsHint(card);
    // The place outlasts a visit to another model.
    place = takesSpecies(card) ? (placeEntries ??= placeForm(card)) : null;
    fill(formPanel, place);
    const onReading = (reading) => onInputs(card, [{ reading }]);
    const others =
      card.input === "table"
        ? typeButton(formPanel, readingForm(card, onReading))
        : [folder, card.input === "audio" && record];
    fill(byId("intake-buttons"), choose, others);
  }

  return { setCard, give };
}

function placeForm(card) {
  const hint = el(
    "small",
    {},
    "All are optional. A place and a date narrow the answers to the birds that occur there and then.",
  );
  const onsubmit = (event) => event.preventDefault();
  return el(
    "form",
    { class: "stack tight", onsubmit },
    el("div", { class: "fields" }, placeFields(card, {})),
    hint,
  );
}

function typeButton(panel, form) {
  const toggle = () => {
    fill(panel, !form.isConnected && form);
    control.setAttribute("aria-expanded", form.isConnected);
    panel.querySelector("input")?.focus();
  };
  const control = button("Type one reading", toggle, { "aria-expanded": "false" });
  return control;
}
