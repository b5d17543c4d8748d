// One target's history, its forecast with the band, and the permit's limits.

import { el, fill, svg } from "../shared/dom.js";
import { clockTime, figure, moment } from "../shared/format.js";

const HEIGHT = 210;
const MARGIN = { left: 44, right: 10, top: 10, bottom: 24 };
const LONGEST_GAP_STEPS = 5;
const [FEWEST_PAST_STEPS, PAST_PER_AHEAD] = [14, 9];
const [MINUTE, HOUR, DAY] = [60e3, 3600e3, 86400e3];
const TIME_STEPS = [
  ...[1, 5, 15, 30].map((count) => count * MINUTE),
  ...[1, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 4, 7, 14, 28, 56, 91, 182, 365, 730, 1826].map((count) => count * DAY),
];

export function forecastChart(history, forecasts, risks, description) {
  const timed = [...history, ...forecasts].every((each) => each.time);
  const { past, ahead } = placed(
    history.map((each, index) => ({ ...each, at: timed ? clockTime(each.time) : index + 1 - history.length })),
    forecasts.map((each) => ({ ...each, at: timed ? clockTime(each.time) : each.step })),
  );
  const plot = el("div", { class: "chart", role: "img", "aria-label": description });
  // Drawn at its real width, so that the text keeps its size on a phone.
  new ResizeObserver(
    () => plot.clientWidth && fill(plot, drawing(past, ahead, risks, timed, plot.clientWidth)),
  ).observe(plot);
  const entries = {
    past: "Readings",
    ahead: "Forecast",
    band: "90\u00a0% band",
    ...(risks.some((risk) => !risk.period) && { permit: "Permit limit" }),
    ...(risks.some((risk) => risk.period) && { "permit mean": "Limit on a mean" }),
    ...([...past, ...ahead].some((each) => each.afterGap) && { gap: "Gap, shortened" }),
  };
  const key = Object.entries(entries).map(([kind, text]) =>
    el("li", { class: "key" }, el("span", { class: `mark ${kind}` }), text),
  );
  return el("div", {}, plot, el("ul", { class: "chart-key" }, key));
}

/** Gives each entry its `place` along the axis. Long gaps shrink and the oldest readings go, to leave the forecast room. */
function placed(past, ahead) {
  const all = [...past, ...ahead];
  const intervals = all.slice(1).map((each, index) => each.at - all[index].at);
  const step = [...intervals].sort((one, other) => one - other)[(intervals.length - 1) >> 1] || 1;
  all.forEach((each, index) => {
    each.afterGap = intervals[index - 1] > LONGEST_GAP_STEPS * step;
    each.place = index ? all[index - 1].place + (each.afterGap ? 2 * step : intervals[index - 1]) : each.at;
  });
  const now = past.at(-1).place;
  const from = now - Math.max(PAST_PER_AHEAD * (ahead.at(-1).place - now), FEWEST_PAST_STEPS * step);
  const shown = past.filter((each) => each.place >= from || ahead[0].step === 0);
  shown[0].afterGap = false;
  return { past: shown, ahead };
}

function drawing(past, ahead, risks, timed, width) {
  const all = [...past, ...ahead];
  const [first, last] = [Math.min, Math.max].map((edge) => edge(...all.map((each) => each.place)));
  const highest =
    Math.max(...all.map((each) => each.value), ...ahead.map((each) => each.high), ...risks.map((risk) => risk.limit)) || 1;
  const valueStep = roundStep(highest / 4);
  const top = Math.ceil((1.05 * highest) / valueStep) * valueStep;
  const [right, bottom] = [width - MARGIN.right, HEIGHT - MARGIN.bottom];
  const x = (place) => MARGIN.left + ((right - MARGIN.left) * (place - first)) / (last - first || 1);
  const y = (value) => bottom - ((bottom - MARGIN.top) * value) / top;
  const points = (entries, key) =>
    entries.map((each) => `${x(each.place)},${y(each[key] ?? each.value)}`).join(" ");
  const level = (value, kind) =>
    svg("line", { class: kind, x1: MARGIN.left, x2: right, y1: y(value), y2: y(value) });
  const dots = (entries, kind, radius) =>
    entries.length * 3 * radius < x(entries.at(-1).place) - x(entries[0].place) || entries.length === 1
      ? entries.map((each) => svg("circle", { class: kind, cx: x(each.place), cy: y(each.value), r: radius }))
      : [];
  // A past reading has the band of its own back-test, which is not drawn.
  const joined = [{ place: past.at(-1).place, value: past.at(-1).value }, ...ahead];
  const starts = past.flatMap((each, index) => (index === 0 || each.afterGap ? index : []));
  const runs = starts.map((start, index) => past.slice(start, starts[index + 1]));
  const gaps = all.flatMap((each, index) => (each.afterGap ? (x(each.place) + x(all[index - 1].place)) / 2 : []));
  const most = Math.floor(width / 120);
  const shift = all[0].place - all[0].at;
  const ticks = (
    gaps.length
      ? readingTicks(all, first, last, most)
      : timeTicks(first - shift, last - shift, timed, most).map(([at, text]) => [at + shift, text])
  ).filter(([place]) => x(place) < width - 40);
  return svg(
    "svg",
    { width, height: HEIGHT },
    multiples(valueStep, 0, top).map((value) => [
      level(value, "grid"),
      svg("text", { x: MARGIN.left - 8, y: y(value) + 4, "text-anchor": "end" }, figure(value)),
    ]),
    ticks.map(([place, text]) => [
      svg("line", { class: "grid", x1: x(place), x2: x(place), y1: bottom, y2: bottom + 5 }),
      svg("text", { x: x(place), y: HEIGHT - 5, "text-anchor": "middle" }, text),
    ]),
    svg("polygon", {
      class: "band",
      points: `${points(joined, "high")} ${points([...joined].reverse(), "low")}`,
    }),
    gaps.map((across) => svg("line", { class: "gap", x1: across, x2: across, y1: MARGIN.top, y2: bottom })),
    risks.map((risk) => level(risk.limit, risk.period ? "permit mean" : "permit")),
    runs.map((run) => svg("polyline", { class: "past", points: points(run, "value") })),
    svg("polyline", { class: "ahead", points: points(joined, "value") }),
    runs.map((run) => dots(run, "past", 2)),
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

/** Where gaps are shortened, only the readings' own times are true. */
function readingTicks(entries, first, last, most) {
  const clock = entries.some((each) => each.at % DAY);
  const nearest = (place) => entries.find((each) => each.place >= place);
  const chosen = Array.from({ length: most }, (_, index) => nearest(first + ((index + 0.3) * (last - first)) / most));
  return [...new Set(chosen)].map((each) => [each.place, moment(each.at, { clock })]);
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
