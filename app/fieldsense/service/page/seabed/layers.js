// A map over its image, which can be faded, enlarged, and narrowed to one class.

import { button, el, row, stack } from "../shared/dom.js";

const FIRST_OPACITY = 50;
const [THINNEST_REM, TALLEST_REM] = [5, 30];

/** `show` takes the colour of the one class to show, or nothing for all. */
export function mapLayers(name, preview) {
  const overlay = el("img", {
    src: preview.map,
    alt: "The map of classes",
    class: "overlay",
    style: { opacity: FIRST_OPACITY / 100 },
  });
  const whole = Object.assign(new Image(), { src: preview.map });
  // A long strip scrolls, and does not shrink to a thread.
  const aspect = preview.width / preview.height;
  const fitted = {
    minWidth: `${THINNEST_REM * Math.min(aspect, preview.width / 80)}rem`,
    maxWidth: `${Math.max(TALLEST_REM * aspect, THINNEST_REM)}rem`,
  };
  const image = el("img", { src: preview.image, alt: name });
  const layers = el("div", { class: "layers", style: fitted }, image, overlay);
  const frame = el("div", { class: "map", tabindex: 0, role: "group", "aria-label": "Map" }, layers);
  const toggleZoom = () => {
    const zoomed = zoom.textContent === "Zoom in";
    const enlarged = { width: `${3 * layers.clientWidth}px`, maxWidth: "none" };
    Object.assign(layers.style, zoomed ? enlarged : { width: "", ...fitted });
    frame.scrollTo(
      (frame.scrollWidth - frame.clientWidth) / 2,
      (frame.scrollHeight - frame.clientHeight) / 2,
    );
    zoom.textContent = zoomed ? "Zoom out" : "Zoom in";
  };
  const zoom = button("Zoom in", toggleZoom, { class: "small" });
  const oninput = (event) => (overlay.style.opacity = event.target.value / 100);
  const range = el("input", { type: "range", value: FIRST_OPACITY, oninput });
  return {
    node: stack(frame, row(el("label", { class: "slider" }, "Map opacity", range), zoom)),
    show: (colour) => (overlay.src = colour && whole.complete ? onlyColour(whole, colour) : preview.map),
  };
}

function onlyColour(image, colour) {
  const canvas = el("canvas", { width: image.naturalWidth, height: image.naturalHeight });
  const context = canvas.getContext("2d");
  context.drawImage(image, 0, 0);
  const pixels = context.getImageData(0, 0, canvas.width, canvas.height);
  const { data } = pixels;
  const wanted = parseInt(colour.slice(1), 16);
  for (let at = 0; at < data.length; at += 4)
    if (((data[at] << 16) | (data[at + 1] << 8) | data[at + 2]) !== wanted) data[at + 3] = 0;
  context.putImageData(pixels, 0, 0);
  return canvas.toDataURL();
}
