// A layer over a spectrogram or a mosaic that shows its marks, and takes a selection by pointer or keyboard.

import { el, fill, svg } from "../shared/dom.js";
import { boundsOf } from "./media.js";

const LEAST_DRAG_PX = 5;
const KEY_STEP = 1 / 40;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const cornersOf = ({ box: [left, top, right, bottom] }) => [
  [left, top],
  [right, top],
  [right, bottom],
  [left, bottom],
];

/**
 * Shapes are `{box}` or `{polygon}`, in the units of `window`, the box that the layer covers. A `flat` surface
 * selects along its width only. It sends "select" when `selection` changes, "tap" with the place of a click, and
 * "accept" on Enter.
 */
export class Surface extends EventTarget {
  window = [0, 0, 1, 1];
  marks = [];
  selection = null;
  /** Whether a drag draws an outline, and not a box. */
  outlines = false;

  constructor(name, flat) {
    super();
    this.flat = flat;
    const keys =
      "Arrow keys move the selection, Shift with an arrow resizes it, and Enter goes to its label.";
    this.node = el("div", {
      class: flat ? "surface flat" : "surface",
      tabindex: 0,
      role: "application",
      "aria-label": `${name}. ${keys}`,
    });
    this.node.onpointerdown = (event) => event.button || this.#drag(event);
    this.node.onkeydown = (event) => this.#key(event);
    this.node.onclick = (event) => event.stopPropagation();
  }

  select(selection) {
    this.show({ selection });
    this.dispatchEvent(new Event("select"));
  }

  show(changes) {
    Object.assign(this, changes);
    const [left, top, right, bottom] = this.window;
    const share = ([x, y]) => [(100 * (x - left)) / (right - left), (100 * (y - top)) / (bottom - top)];
    const outline = (shape, kind) =>
      svg("polygon", { class: kind, points: (shape.polygon ?? cornersOf(shape)).map(share).join(" ") });
    const inView = this.marks.filter((mark) => {
      const [x0, y0, x1, y1] = boundsOf(mark);
      return x1 > left && x0 < right && y1 > top && y0 < bottom;
    });
    const tag = (mark, index) => {
      const [x, y] = share(boundsOf(mark)).map((each) => Math.max(0, each));
      // Calls often overlap, so their names take turns on three lines.
      const style = { left: `${x}%`, top: this.flat ? `${1.2 + 1.3 * (index % 3)}rem` : `${y}%` };
      return el("span", { class: "tag", style }, mark.text);
    };
    const shapes = inView.map((mark) => outline(mark, mark.present ? "mark-yes" : "mark-no"));
    const layer = svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
      shapes,
      this.selection && outline(this.selection, "selection"),
    );
    fill(this.node, layer, inView.filter((mark) => mark.text).map(tag));
  }

  #placeOf({ clientX, clientY }) {
    const { left, top, width, height } = this.node.getBoundingClientRect();
    const within = (share, from, to) => from + (to - from) * Math.max(0, Math.min(1, share));
    const [x0, y0, x1, y1] = this.window;
    return [within((clientX - left) / width, x0, x1), within((clientY - top) / height, y0, y1)];
  }

  #drag(down) {
    const points = [this.#placeOf(down)];
    let last = down;
    this.node.setPointerCapture(down.pointerId);
    this.node.onpointermove = (event) => {
      const far = Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) >= LEAST_DRAG_PX;
      if (!far && (this.outlines || last === down)) return;
      last = event;
      points.push(this.#placeOf(event));
      const box = boundsOf({ polygon: [points[0], points.at(-1)] });
      if (this.flat) [box[1], box[3]] = [0, 1];
      this.select(this.outlines ? { polygon: [...points] } : { box });
    };
    this.node.onpointerup = this.node.onpointercancel = ({ type }) => {
      this.node.onpointermove = this.node.onpointerup = this.node.onpointercancel = null;
      if (last === down && type === "pointerup")
        this.dispatchEvent(new CustomEvent("tap", { detail: points[0] }));
      if (last === down) return;
      const [left, top, right, bottom] = boundsOf(this.selection);
      if (left === right || top === bottom || this.selection.polygon?.length < 3) this.select(null);
    };
  }

  #key(event) {
    const direction = ARROWS[event.key];
    if (event.key === "Escape") this.select(null);
    if (event.key === "Enter") this.dispatchEvent(new Event("accept"));
    if (direction || event.key === "Enter") event.preventDefault();
    if (!direction) return;
    const box = this.selection ? [...boundsOf(this.selection)] : [...this.window];
    for (const axis of this.flat ? [0] : [0, 1]) {
      const [low, high] = [this.window[axis], this.window[axis + 2]];
      const step = KEY_STEP * (high - low);
      const move = this.selection ? direction[axis] * step : 0;
      const length = this.selection ? box[axis + 2] - box[axis] + (event.shiftKey ? move : 0) : 8 * step;
      const size = Math.min(high - low, Math.max(step, length));
      box[axis] = Math.max(low, Math.min(box[axis] + (event.shiftKey ? 0 : move), high - size));
      box[axis + 2] = box[axis] + size;
    }
    this.select({ box });
  }
}
