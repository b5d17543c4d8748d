// A photo or a tile beside its scores.

import { el } from "./shared/dom.js";
import { scoresView } from "./scores.js";

export function pictureView(job) {
  const onerror = () =>
    image.replaceWith(
      el("p", { class: "no-preview" }, "Your browser cannot show this format. The model read it in full."),
    );
  const image = el("img", { src: job.fileUrl, alt: job.name, onerror });
  return el("div", { class: "beside" }, el("div", { class: "picture" }, image), scoresView(job));
}
