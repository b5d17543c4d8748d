// The results for a plant: each target's forecast, and how such forecasts did on the same table.

import { forecastChart } from "./chart.js";
import { disclosure, el, stat, table } from "../shared/dom.js";
import { looksAhead } from "../shared/domains.js";
import { decimalField, decimalIn, form, wholeField } from "../shared/fields.js";
import { clockTime, counted, figure, gainOverPersistence, moment, percent } from "../shared/format.js";
import { nameOf, unitOf } from "./quantities.js";

const MOST_STEPS = 336;

const amount = (value, target) => `${figure(value)}\u00a0${unitOf(target)}`.trim();
const ofTarget = (entries, target) => (entries ?? []).filter((each) => each.target === target);
const targetsOf = (reply) => [...new Set(reply.forecasts.map((each) => each.target))];

export function forecastHeadline(reply) {
  const next = (target) => `${nameOf(target)} ${amount(ofTarget(reply.forecasts, target)[0].value, target)}`;
  return targetsOf(reply).map(next).join(", ");
}

export function forecastView({ reply }) {
  const clock = [...reply.forecasts, ...(reply.history ?? [])].some(
    ({ time }) => time && !time.includes("T00:00"),
  );
  const when = ({ time, step }) =>
    time ? moment(clockTime(time), { year: true, clock }) : step ? `${counted(step, "step")} ahead` : "now";
  const row = (each) => [
    nameOf(each.target),
    when(each),
    ...[each.value, each.low, each.high].map(figure),
    each.limit ? percent(each.chance_of_exceeding) : "–",
  ];
  const rows = targetsOf(reply).flatMap((target) => ofTarget(reply.forecasts, target).map(row));
  return [
    targetsOf(reply).map((target) => targetView(target, reply, when)),
    reply.history?.length > 0 &&
      disclosure(
        "figures",
        "The forecast in figures",
        table(["Quantity", "When", "Forecast", "Low", "High", "Chance over limit"], rows, 2),
      ),
  ];
}

function targetView(target, reply, when) {
  const [forecasts, history] = [ofTarget(reply.forecasts, target), ofTarget(reply.history, target)];
  const [next] = forecasts;
  const riskiest = forecasts.reduce((worst, each) =>
    each.chance_of_exceeding > worst.chance_of_exceeding ? each : worst,
  );
  const chance = (entry) => percent(entry.chance_of_exceeding);
  const rising =
    next.limit && chance(riskiest) !== chance(next)
      ? `, rising to ${chance(riskiest)} (${when(riskiest)})`
      : "";
  return el(
    "section",
    { class: "stack tight", "aria-label": nameOf(target) },
    el("h4", { class: "target" }, nameOf(target)),
    el(
      "div",
      { class: "stats" },
      stat(amount(next.value, target), next.time ? `expected for ${when(next)}` : "expected"),
      stat(`${figure(next.low)} to ${figure(next.high)}`, "nine times in ten"),
      next.limit && stat(chance(next), `chance of exceeding ${amount(next.limit, target)}${rising}`),
    ),
    history.length > 0 &&
      forecastChart(
        history,
        forecasts,
        `${nameOf(target)}: ${counted(history.length, "past reading")}, then the forecast`,
      ),
    backtest(ofTarget(reply.backtest, target)[0]),
  );
}

function backtest(score) {
  if (!score) return null;
  const gain =
    score.ratio === null ? "" : `${gainOverPersistence(score.ratio)} error than repeating the last, and `;
  return el(
    "small",
    {},
    `Tried one step ahead on ${counted(score.points, "reading")} of yours: ${gain}${percent(score.coverage)} inside the band.`,
  );
}

export function forecastSettings(job) {
  const { card, options } = job;
  const limitOf = (target) =>
    options.limit?.find((each) => each.startsWith(`${target}:`))?.slice(target.length + 1);
  const limitField = (target, index) =>
    decimalField(`limit-${index}`, `${nameOf(target)} limit`, {
      unit: unitOf(target),
      value: limitOf(target),
      placeholder: "From your permit",
    });
  const steps =
    job.file &&
    looksAhead(card) &&
    wholeField("steps", "Readings ahead", { max: MOST_STEPS, value: options.steps, required: true });
  return form("Update", [card.targets.map(limitField), steps], (values) => {
    const limits = card.targets.map((target, index) => [target, decimalIn(values[`limit-${index}`])]);
    job.run({
      steps: values.steps,
      limit: limits.filter(([, limit]) => limit !== undefined).map((pair) => pair.join(":")),
    });
  });
}

/** The rows of the CSV download, under their header. */
export function forecastRows(reply) {
  const columns = ["target", "step", "time", "value", "low", "high", "limit", "chance_of_exceeding"];
  return [columns, ...reply.forecasts.map((entry) => columns.map((key) => entry[key]))];
}
