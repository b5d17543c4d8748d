// The results for a plant: the permit's verdict, each target's forecast, what moved it, and how such forecasts did.

import { button, disclosure, el, stat, table } from "../shared/dom.js";
import { chance, clockTime, counted, figure, gainOverPersistence, moment, percent } from "../shared/format.js";
import { warningsNotice } from "../shared/notices.js";
import { saveCsv } from "../shared/saving.js";
import { forecastChart } from "./chart.js";
import { amount, nameOf, nameWithin } from "./quantities.js";
import { readingSection } from "./table-reading.js";
import { forecastSettings, forecastVerdict, verdictOf } from "./verdict.js";

export { forecastSettings };

const ofTarget = (entries, target) => (entries ?? []).filter((each) => each.target === target);
const targetsOf = (reply) => [...new Set(reply.forecasts.map((each) => each.target))];
const rowsOf = (columns, entries) => [columns, ...entries.map((entry) => columns.map((key) => entry[key]))];

export function forecastHeadline(reply) {
  const next = (target) => `${nameOf(target)} ${amount(ofTarget(reply.forecasts, target)[0].value, target)}`;
  const lead = reply.forecasts[0].basis === "typical" ? "Typical level" : verdictOf(reply)?.[0];
  return [lead, targetsOf(reply).map(next).join(", ")].filter(Boolean).join(": ");
}

/** The rows of the CSV download, under their header: the forecasts, and then the verdict on each limit. */
export function forecastRows({ forecasts, risks }) {
  const columns = ["target", "step", "time", "value", "low", "high", "limit", "chance_of_exceeding", "basis"];
  const several = forecasts.some((each) => each.step > 1);
  const verdicts = risks
    .filter((risk) => several || risk.period)
    .map((risk) => ({ ...risk, time: risk.until, chance_of_any_breach: risk.chance }));
  return rowsOf([...columns, "period", "chance_of_any_breach"], [...forecasts, ...verdicts]);
}

export function forecastView(job) {
  const { reply } = job;
  const entries = [...reply.forecasts, ...(reply.history ?? [])];
  const hasClock = entries.some(({ time }) => time && !time.includes("T00:00"));
  const when = ({ time, step }, dayOnly = false) => {
    if (!time) return step ? `${counted(step, "step")} ahead` : "now";
    const clock = hasClock && !dayOnly;
    return moment(clockTime(time), { year: true, clock }) + (clock ? zoneOf(time) : "");
  };
  return [
    forecastVerdict(job, when),
    forecastSettings(job),
    targetsOf(reply).map((target) => targetView(target, reply, when)),
    warningsNotice(reply.warnings.slice(reply.alerts.length)),
    reply.history?.length > 0 && figures(job, hasClock),
    job.file && readingSection(job),
  ];
}

function zoneOf(time) {
  const offset = time.slice(19);
  return offset && ` UTC${offset === "+00:00" ? "" : offset}`;
}

function targetView(target, reply, when) {
  const [forecasts, history] = [ofTarget(reply.forecasts, target), ofTarget(reply.history, target)];
  const [next] = forecasts;
  const riskiest = forecasts.reduce((worst, each) =>
    each.chance_of_exceeding > worst.chance_of_exceeding ? each : worst,
  );
  const [now, most] = [next, riskiest].map((each) => next.limit && chance(each.chance_of_exceeding));
  const rising = most === now ? "" : `, rising to ${most} (${when(riskiest)})`;
  const meaning = next.basis === "typical" ? "typical level" : `expected${next.time ? ` for ${when(next)}` : ""}`;
  const description = `${nameOf(target)}: ${counted(history.length, "past reading")}, then the forecast`;
  const score = ofTarget(reply.backtest, target)[0];
  return el(
    "section",
    { class: "stack tight", "aria-label": nameOf(target) },
    el("h4", { class: "target" }, nameOf(target)),
    el(
      "div",
      { class: "stats" },
      stat(amount(next.value, target), meaning),
      stat(`${figure(next.low)} to ${figure(next.high)}`, "nine times in ten"),
      next.limit && stat(now, `chance of exceeding ${amount(next.limit, target)}${rising}`),
    ),
    history.length > 0 && forecastChart(history, forecasts, ofTarget(reply.risks, target), description),
    score && next.basis === "history" && drivers(target, reply),
    score && backtest(score, reply.every),
  );
}

function drivers(target, reply) {
  const move = ({ column, contribution }) =>
    `${nameWithin(column)} ${contribution < 0 ? "lowers" : "raises"} it by ${amount(Math.abs(contribution), target)}`;
  const helpful = ofTarget(reply.drivers, target);
  const moves = helpful.filter((each) => each.contribution).map(move);
  const hasOthers = reply.columns.some((column) => ![null, "time", target].includes(column.read_as));
  const caveat = "That is association in your history, not what changing a column would bring about.";
  const text = moves.length
    ? `What moves the next forecast: ${moves.join("; ")}. ${caveat}`
    : `No other column ${helpful.length ? "moves this forecast" : "has helped to forecast this one"}.`;
  return hasOthers && el("small", {}, text);
}

function backtest({ points, ratio, rmse, smoothed_rmse: smoothed, coverage }, every) {
  const parts = [
    ratio !== null && `${gainOverPersistence(ratio)} error than repeating the last`,
    ratio !== null && smoothed > 0 && `${gainOverPersistence(rmse / smoothed)} than a smoothed mean`,
    `${percent(coverage)} inside the band`,
  ];
  const noun = { hour: "hourly mean", day: "daily mean" }[every] ?? "reading";
  const tried = `Tried one step ahead on ${counted(points, noun)} of yours`;
  return el("small", {}, `${tried}: ${parts.filter(Boolean).join(", ")}.`);
}

function figures({ reply, name }, clock) {
  const grid = (target) => {
    const forecasts = ofTarget(reply.forecasts, target);
    const limited = Boolean(forecasts[0].limit);
    const row = (each) => [
      each.time ? moment(clockTime(each.time), { clock }) : `+${each.step}`,
      figure(each.value),
      `${figure(each.low)}–${figure(each.high)}`,
      ...(limited ? [chance(each.chance_of_exceeding)] : []),
    ];
    const headings = ["When", "Forecast", "90\u00a0% band", ...(limited ? ["Over limit"] : [])];
    return el("div", { class: "figures" }, el("h5", {}, nameOf(target)), table(headings, forecasts.map(row)));
  };
  const past = reply.history.map((each) => ({ ...each, measured: each.value }));
  const savePast = () =>
    saveCsv(rowsOf(["target", "time", "measured", "forecast", "low", "high"], past), `${name}.backtest.csv`);
  return disclosure("figures", "The forecast in figures", [
    targetsOf(reply).map(grid),
    el("div", {}, button("Save the latest back-test", savePast, { class: "small" })),
  ]);
}
