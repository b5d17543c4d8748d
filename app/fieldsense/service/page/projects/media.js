// A project's sounds and pictures. They come as blobs, since an address cannot carry the service's key.

import { send } from "../shared/api.js";
import { el } from "../shared/dom.js";
import { elapsed, whole } from "../shared/format.js";
import { plain } from "../shared/notices.js";
import { decoded } from "../sound/local-sound.js";

/** What `Player` needs of a recording. */
export function projectSound(project, { id, name, duration }) {
  const excerpt = async (start, end) =>
    (await send(project.url(["files", id, "audio"], { start, end }))).blob;
  return {
    name,
    seconds: duration,
    samples: async (start, end, rate) => decoded(await excerpt(start, end), rate),
    playable: async (start, end) => ({ blob: await excerpt(start, end), offset: start }),
  };
}

/** The left, top, right and bottom of a region of a picture, or undefined for all of it. */
export function boundsOf({ box, polygon }) {
  if (!polygon) return box ?? undefined;
  const [xs, ys] = [polygon.map(([x]) => x), polygon.map(([, y]) => y)];
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

/** A region of a picture, at most `side` pixels long. It is fetched when it comes into view. */
export function projectImage(project, region, side, alt) {
  const image = el("img", { alt, draggable: "false", onload: () => URL.revokeObjectURL(image.src) });
  const url = project.url(["files", region.file, "image"], {
    side,
    box: boundsOf(region)?.map(Math.round).join(),
  });
  const observer = new IntersectionObserver(async (entries) => {
    if (!entries.some((each) => each.isIntersecting)) return;
    observer.disconnect();
    try {
      image.src = URL.createObjectURL((await send(url)).blob);
    } catch (error) {
      image.replaceWith(el("p", { class: "no-preview" }, plain(error.message)));
    }
  });
  observer.observe(image);
  return image;
}

/** 0:03–0:05, or the size of an area. */
export function describeRegion(region) {
  const tenths = (time) => `${elapsed(Math.round(10 * time) / 10)}.${Math.round(10 * time) % 10}`;
  if (region.start != null) return `${tenths(region.start)}–${tenths(region.end)}`;
  const bounds = boundsOf(region);
  return bounds ? `${whole(bounds[2] - bounds[0])} × ${whole(bounds[3] - bounds[1])} pixels` : "Whole file";
}
