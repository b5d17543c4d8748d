// Errors, warnings and unknown answers as plain advice.

import { nameOf } from "../forecast/quantities.js";
import { ServiceError } from "./api.js";
import { disclosure, el, fill, list, withCode } from "./dom.js";
import { clockTime, counted, figure, moment, sentence } from "./format.js";

const UNREADABLE = [
  "This file cannot be read",
  "Check that it opens in another program, or export it again.",
];
const ADVICE_BY_CODE = {
  busy: ["The service is busy", "Your file is fine. Wait a moment, then try again."],
  unavailable: [
    "The service cannot do this yet",
    "Your file is fine. Pass this message on to whoever runs the service.",
  ],
  no_connection: [
    "No connection",
    "Check your network, and that the file has not moved or changed since you chose it.",
  ],
  proxy: ["The service could not be reached", "Try again, or tell whoever runs the service."],
  internal: ["The service failed", "Pass this message on to whoever runs the service."],
  upload_too_large: [
    "This file is too large",
    "Split it, or ask whoever runs the service to raise the limit.",
  ],
  download_failed: ["The download failed", "Check the service's connection, then try again."],
  projects_off: ["Teaching is off on this service"],
  training_failed: ["Training did not finish"],
  too_few_labels: ["It needs more examples first"],
  name_taken: ["That name is taken"],
  model_not_found: ["This model is no longer served", "Reload the page to see those that are."],
  unsupported_format: ["This model does not read this kind of file"],
  undecodable_audio: UNREADABLE,
  undecodable_image: UNREADABLE,
  undecodable_xtf: UNREADABLE,
};
const TEMPORARY = "busy unavailable no_connection proxy internal no_room upload_stalled".split(" ");
// The table reader ends a message with the option that settles it. The page has controls for those.
const OPTION_HINT =
  /(?:; (?:choose|give|say which|if all are|name each)|\. Use names such as|\. Correct it,|(?<=08:00), check|(?<=\?) If so,) .*over HTTP\).*?(\. For now .*)?$/s;
// What stands in quotes is the user's own column or cell, and stays as it is.
const NAME_IN_CODE = /(?<=^| )(?:in|ef)fluent_[a-z0-9_]+(?=[ ,:;.]|$)|^[a-z]+(?=:| (?:is|was|has) )/g;
const POWER_OF_TEN = /(?<= )-?\d(?:\.\d+)?e[+-]\d\d(?![\w'"])/g;
const TIME_IN_CODE = /(?<= )\d{4}-\d\d-\d\d(?:T\d\d:\d\d:\d\d)?(?![\w'"-]| \d\d:)/g;
const MOST_WARNINGS_SHOWN = 3;

export const isTemporary = (error) => TEMPORARY.includes(error.code);

/** A message of the service in a person's words, with its commands set as code. */
export function plain(message) {
  const readable = (iso) =>
    moment(clockTime(`${iso}T00:00:00`), { year: true, clock: /T(?!00:00)/.test(iso) });
  const name = (key) => nameOf(key).replace(/^[A-Z](?=[a-z])/, (letter) => letter.toLowerCase());
  const words = message
    .replace(OPTION_HINT, "$1")
    .replace(NAME_IN_CODE, name)
    .replace(TIME_IN_CODE, readable)
    .replace(POWER_OF_TEN, (number) => figure(Number(number)));
  return withCode(sentence(words));
}

export function errorTitle(error) {
  return error.doubt ? "One thing to settle" : (ADVICE_BY_CODE[error.code]?.[0] ?? "That did not work");
}

export function errorNotice(error, ...actions) {
  const advice = ADVICE_BY_CODE[error.code]?.[1];
  return el(
    "div",
    { class: error.doubt ? "notice" : "notice fault" },
    el("strong", {}, errorTitle(error)),
    error.code !== "busy" && el("p", {}, plain(error.message)),
    advice && el("p", {}, advice),
    actions,
  );
}

/** Does `work`, and shows in `node` how it failed, if it did. */
export async function showingErrors(node, work) {
  fill(node);
  try {
    await work();
  } catch (error) {
    // Anything else is a fault of the page's own, which belongs in the console.
    if (!(error instanceof ServiceError)) throw error;
    fill(node, errorNotice(error));
  }
}

export function warningsNotice(warnings) {
  if (!warnings.length) return null;
  const rest = warnings.slice(MOST_WARNINGS_SHOWN).map(plain);
  return el(
    "div",
    { class: "notice" },
    el("strong", {}, "Worth knowing"),
    list(warnings.slice(0, MOST_WARNINGS_SHOWN).map(plain)),
    rest.length > 0 && disclosure("warnings", counted(rest.length, "more note"), list(rest)),
  );
}

export function unknownAdvice(reason, input) {
  if (/silent|blank/.test(reason)) return "Check that it is the right file, and that the device was working.";
  const better =
    input === "audio" ? "a closer or cleaner recording" : "a sharper image, framed like the model's examples";
  return `If it is one of the model's labels, try ${better}.`;
}
