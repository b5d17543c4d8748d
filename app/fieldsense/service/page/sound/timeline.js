// Detections along a recording, in a lane for each label. A click plays the nearest.

import { breakable, button, el, svg } from "../shared/dom.js";
import { elapsed, whole } from "../shared/format.js";
import { shareAcross } from "./player.js";

const WIDTH = 1000;
const NARROWEST = 3;
const TICK_STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 21600];

export function timeline({ detections, duration }, player) {
  const byLabel = Map.groupBy(detections, (each) => each.label);
  const lanes = [...byLabel].sort(([, one], [, other]) => other.length - one.length);
  const play = (start, end) => player.play(start, end);
  const drawn = lanes.map(([label, found]) => lane(label, found, duration, play));
  return el("div", { class: "timeline" }, drawn, axis(duration));
}

function lane(label, found, duration, play) {
  let current = -1;
  const playOne = (index) => {
    current = index;
    play(found[index].start, found[index].end);
  };
  const box = ({ start, end }) => {
    const width = Math.max(NARROWEST, (WIDTH * (end - start)) / duration);
    return `M${Math.min((WIDTH * start) / duration, WIDTH - width)} 0h${width}v1h${-width}z`;
  };
  const onclick = (event) => {
    const time = duration * shareAcross(track, event);
    const gap = ({ start, end }) => Math.max(start - time, time - end);
    playOne(found.reduce((best, each, index) => (gap(each) < gap(found[best]) ? index : best), 0));
  };
  const boxes = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} 1`, preserveAspectRatio: "none" },
    svg("path", { d: found.map(box).join("") }),
  );
  const track = el(
    "div",
    { class: "track", "aria-hidden": "true", onclick },
    boxes,
    el("span", { class: "playhead" }),
  );
  const words = [el("span", {}, breakable(label)), el("small", {}, whole(found.length))];
  const playNext = () => playOne((current + 1) % found.length);
  const name = button(words, playNext, { class: "quiet", "aria-label": `Play the next ${label}` });
  return el("div", { class: "lane" }, name, track);
}

function axis(duration) {
  const step = TICK_STEPS_S.find((each) => duration / each <= 5) ?? duration;
  const times = Array.from({ length: Math.floor((0.92 * duration) / step) + 1 }, (_, index) => index * step);
  const ticks = times.map((time) =>
    el("span", { style: { left: `${(100 * time) / duration}%` } }, elapsed(time)),
  );
  return el("div", { class: "lane", "aria-hidden": "true" }, el("div", { class: "axis" }, ticks));
}
