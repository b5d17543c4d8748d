// One target's history, its forecast with the band, and the permit line.

import { el, fill, svg } from "../shared/dom.js";
import { clockTime, figure, moment } from "../shared/format.js";

const HEIGHT = 210;
const MARGIN = { left: 44, right: 10, top: 10, bottom: 24 };
const [MINUTE, HOUR, DAY] = [60e3, 3600e3, 86400e3];
const TIME_STEPS = [
  ...[1, 5, 15, 30].map((count) => count * MINUTE),
  ...[1, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 4, 7, 14, 28, 56, 91, 182, 365, 730, 1826].map((count) => count * DAY),
];

export function forecastChart(history, forecasts, description) {
  const timed = [...history, ...forecasts].every((each) => each.time);
  const past = history.map((each, index) => ({
    ...each,
    at: timed ? clockTime(each.time) : index + 1 - history.length,
  }));
  const ahead = forecasts.map((each) => ({ ...each, at: timed ? clockTime(each.time) : each.step }));
  const plot = el("div", { class: "chart", role: "img", "aria-label": description });
  // Drawn at its real width, so that the text keeps its size on a phone.
  new ResizeObserver(
    () => plot.clientWidth && fill(plot, drawing(past, ahead, timed, plot.clientWidth)),
  ).observe(plot);
  const entries = {
    past: "Readings",
    ahead: "Forecast",
    band: "90\u00a0% band",
    ...(ahead[0].limit && { permit: "Permit limit" }),
  };
  const key = Object.entries(entries).map(([kind, text]) =>
    el("li", { class: "key" }, el("span", { class: `mark ${kind}` }), text),
  );
  return el("div", {}, plot, el("ul", { class: "chart-key" }, key));
}

function drawing(past, ahead, timed, width) {
  const { limit } = ahead[0];
  const [first, last] = [Math.min(past[0].at, ahead[0].at), Math.max(past.at(-1).at, ahead.at(-1).at)];
  const highest =
    Math.max(...past.map((each) => each.value), ...ahead.map((each) => each.high), limit ?? 0) || 1;
  const valueStep = roundStep(highest / 4);
  const top = Math.ceil((1.05 * highest) / valueStep) * valueStep;
  const [right, bottom] = [width - MARGIN.right, HEIGHT - MARGIN.bottom];
  const x = (at) => MARGIN.left + ((right - MARGIN.left) * (at - first)) / (last - first || 1);
  const y = (value) => bottom - ((bottom - MARGIN.top) * value) / top;
  const points = (entries, key) =>
    entries.map((each) => `${x(each.at)},${y(each[key] ?? each.value)}`).join(" ");
  const level = (value, kind) =>
    svg("line", { class: kind, x1: MARGIN.left, x2: right, y1: y(value), y2: y(value) });
  const dots = (entries, kind, radius) =>
    entries.length * 3 * radius < x(entries.at(-1).at) - x(entries[0].at) || entries.length === 1
      ? entries.map((each) => svg("circle", { class: kind, cx: x(each.at), cy: y(each.value), r: radius }))
      : [];
  const joined = [past.at(-1), ...ahead];
  const ticks = timeTicks(first, last, timed, Math.floor(width / 120)).filter(([at]) => x(at) < width - 40);
  return svg(
    "svg",
    { width, height: HEIGHT },
    multiples(valueStep, 0, top).map((value) => [
      level(value, "grid"),
      svg("text", { x: MARGIN.left - 8, y: y(value) + 4, "text-anchor": "end" }, figure(value)),
    ]),
    ticks.map(([at, text]) => [
      svg("line", { class: "grid", x1: x(at), x2: x(at), y1: bottom, y2: bottom + 5 }),
      svg("text", { x: x(at), y: HEIGHT - 5, "text-anchor": "middle" }, text),
    ]),
    svg("polygon", {
      class: "band",
      points: `${points(joined, "high")} ${points([...joined].reverse(), "low")}`,
    }),
    limit && level(limit, "permit"),
    svg("polyline", { class: "past", points: points(past, "value") }),
    svg("polyline", { class: "ahead", points: points(joined, "value") }),
    dots(past, "past", 2),
    dots(ahead, "ahead", 2.5),
  );
}

/** The next of 1, 2, 5, 10, 20 and so on. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((each) => each * power >= least * 0.999);
}

function multiples(step, from, to) {
  const first = Math.ceil(from / step);
  return Array.from(
    { length: Math.floor(to / step + 1e-6) - first + 1 },
    (_, index) => (first + index) * step,
  );
}

function timeTicks(first, last, timed, most) {
  const least = (last - first) / (most + 1);
  if (!timed)
    return multiples(roundStep(Math.max(1, least)), first, last).map((at) => [
      at,
      at ? `${at > 0 ? "+" : ""}${at}` : "latest",
    ]);
  const step = TIME_STEPS.find((each) => each >= least) ?? least;
  const words = (at) =>
    at % DAY && step < DAY ? new Date(at).toISOString().slice(11, 16) : moment(at, { year: step > 56 * DAY });
  return multiples(step, first, last).map((at) => [at, words(at)]);
}
