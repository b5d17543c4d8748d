// The ways to hand something in: choosing, dropping, recording and typing.

import { readingForm } from "../forecast/reading-form.js";
import { button, byId, el, fill } from "../shared/dom.js";
import { formatsHint, invitation } from "../shared/domains.js";
import { acceptDrops } from "./dropping.js";
import { recordButton } from "./microphone.js";

/** `onInputs` gets the chosen card and a list of `{file}` or `{reading}`. Returns the function that sets the card. */
export function setUpIntake(onInputs) {
  let chosen, soundCard;
  const asInput = (file) => ({ file });
  const onFiles = (files) => files.length && onInputs(chosen, files.map(asInput));
  const input = byId("files");
  byId("choose").onclick = () => input.click();
  input.onchange = () => {
    onFiles([...input.files]);
    input.value = "";
  };
  acceptDrops(onFiles);

  // One recorder for all models, so that a recording can still be stopped after a change of model.
  const [recorderPanel, formPanel] = [el("div", {}), el("div", {})];
  const record = recordButton(recorderPanel, (recorded) => onInputs(soundCard, [recorded]));
  fill(byId("intake-more"), recorderPanel, formPanel);

  return (card) => {
    chosen = card;
    if (card.input === "audio") soundCard = card;
    byId("intake-title").textContent = invitation(card);
    byId("intake-hint").textContent = formatsHint(card);
    fill(formPanel);
    const onReading = (reading) => onInputs(card, [{ reading }]);
    const typing = card.input === "table" && typeButton(formPanel, readingForm(card, onReading));
    fill(byId("other-intake"), card.input === "audio" && record, typing);
  };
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
