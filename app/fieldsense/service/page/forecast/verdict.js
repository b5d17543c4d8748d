// Will the plant break its permit? The answer, and the form that states the permit.

import { disclosure, el, list, muted } from "../shared/dom.js";
import { looksAhead } from "../shared/domains.js";
import { decimalField, decimalIn, form, selectField, wholeField } from "../shared/fields.js";
import { chance } from "../shared/format.js";
import { plain } from "../shared/notices.js";
import { amount, isEffluent, nameOf, unitOf } from "./quantities.js";

const MOST_STEPS = 336;
const PERIODS = { "": "Each reading", day: "Daily mean", week: "Weekly mean", month: "Monthly mean" };
const EVERY = [
  ["", "Each reading"],
  ["hour", "Hourly means"],
  ["day", "Daily means"],
];
const VERDICTS = [
  [0.5, "A breach is likely", "fault"],
  [0.1, "A breach is possible", ""],
  [0, "A breach is unlikely", "clear"],
];

/** Its words and its class. Undefined without limits. */
export function verdictOf({ risks }) {
  if (risks.some((risk) => risk.in_breach)) return ["The plant is in breach", "fault"];
  const worst = Math.max(...risks.map((risk) => risk.chance));
  return VERDICTS.find(([least]) => worst >= least)?.slice(1);
}

/** `when` words a time. */
export function forecastVerdict({ reply, options }, when) {
  const { risks, alerts, forecasts } = reply;
  const unanswered = [...new Set((options.limit ?? []).map(targetOfLimit))].filter(
    (target) => !risks.some((risk) => risk.target === target),
  );
  if (forecasts[0].basis === "typical")
    return notice("A typical level, not a forecast", "", [
      el("p", {}, "Give past effluent readings to get this plant's own forecast and its chance of a breach."),
    ]);
  if (!risks.length && !alerts.length && !unanswered.length) return null;
  const [words, kind] = verdictOf(reply) ?? [alerts.length ? "The latest readings are unusual" : "No verdict", ""];
  const ranked = [...risks].sort((one, other) => other.in_breach - one.in_breach || other.chance - one.chance);
  const lines = [
    ...alerts.map(plain),
    ...ranked.map((risk) => riskLine(risk, reply.every, when)),
    ...unanswered.map((target) => `${nameOf(target)} has no readings here, so its limit is not judged.`),
  ];
  return notice(words, kind === "clear" && lines.length > risks.length ? "" : kind, list(lines));
}

const notice = (words, kind, body) =>
  el("section", { class: `notice verdict ${kind}`, "aria-label": "Verdict" }, el("strong", {}, words), body);

function riskLine({ target, limit, period, until, so_far: soFar, chance: share }, every, when) {
  const single = { hour: "an hourly mean", day: "a daily mean" }[every] ?? "a reading";
  const what = period ? `its ${PERIODS[period].toLowerCase()}` : single;
  const by = until ? ` by ${when({ time: until }, Boolean(period))}` : "";
  const mean = soFar === null ? "" : ` The mean so far is ${amount(soFar, target)}.`;
  return [
    `${nameOf(target)}: `,
    el("b", {}, chance(share)),
    ` chance that ${what} is over ${amount(limit, target)}${by}.${mean}`,
  ];
}

const targetOfLimit = (text) => text.slice(0, text.lastIndexOf(":"));

export function forecastSettings(job) {
  const { card, options, reply } = job;
  if (reply?.forecasts[0].basis === "typical") return null;
  const full = Boolean(job.file) && looksAhead(card);
  const typed = new Map(
    (options.limit ?? []).map((text) => {
      const [value, period = ""] = text.slice(text.lastIndexOf(":") + 1).split("/");
      return [`${targetOfLimit(text)}/${period}`, value];
    }),
  );
  const forecast = reply?.forecasts.map((each) => each.target) ?? options.target ?? card.targets;
  const targets = [...new Set([...forecast, ...(options.limit ?? []).map(targetOfLimit)])];
  const periods = full ? Object.keys(PERIODS) : [""];
  const limitFields = (target) =>
    el(
      "fieldset",
      { class: "limits" },
      el("legend", {}, `${nameOf(target)} limits `, el("small", {}, unitOf(target))),
      periods.map((period) =>
        decimalField(`${target}/${period}`, PERIODS[period], {
          value: typed.get(`${target}/${period}`),
          "aria-label": `${nameOf(target)}${period && ` ${PERIODS[period].toLowerCase()}`} limit`,
        }),
      ),
    );
  const offered = full ? [...new Set([...targets, ...forecastable(reply?.columns ?? [])])] : [];
  const tick = (target) =>
    el(
      "label",
      {},
      el("input", { type: "checkbox", name: `target ${target}`, checked: targets.includes(target) }),
      nameOf(target),
    );
  const fields = [
    el("div", { class: "permit-limits" }, targets.map(limitFields)),
    offered.length > 1 &&
      el("fieldset", { class: "targets" }, el("legend", {}, "What to forecast"), offered.map(tick)),
    full && selectField("every", "Forecast", EVERY, options.every),
    full && wholeField("steps", "Readings ahead", { max: MOST_STEPS, value: options.steps, required: true }),
  ];
  const submit = (values) => {
    const ticked = offered.filter((target) => values[`target ${target}`]);
    const kept = targets.filter((target) => !ticked.length || ticked.includes(target));
    const limit = kept.flatMap((target) =>
      periods.flatMap((period) => {
        const value = decimalIn(values[`${target}/${period}`]);
        return value === undefined ? [] : `${target}:${value}${period && `/${period}`}`;
      }),
    );
    const changed = ticked.join() !== targets.join() && offered.length > 1;
    job.run({ steps: values.steps, every: values.every, limit, ...(changed && { target: ticked }) });
  };
  const hint = !options.limit?.length && muted("Enter your permit's limits to see the chance of a breach.");
  // On a phone the form would push the forecast out of sight.
  const open = !reply || matchMedia("(width >= 40rem)").matches;
  return disclosure("permit", "Permit limits and settings", [hint, form("Update", fields, submit)], open);
}

/** The effluent's concentrations, and their loads if there is a flow. */
function forecastable(columns) {
  const read = columns.map((column) => column.read_as);
  const hasFlow = read.includes("flow") || read.includes("effluent_flow");
  const concentrations = read.filter(isEffluent);
  return [...concentrations, ...concentrations.filter(() => hasFlow).map((name) => `${name}_load`)];
}
