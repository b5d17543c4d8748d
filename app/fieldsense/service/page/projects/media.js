// A project's sounds and pictures. They come as blobs, since an address cannot carry the service's key.

import { send } from "../shared/api.js";
import { el, fill } from "../shared/dom.js";
import { elapsed, whole } from "../shared/format.js";
import { plain } from "../shared/notices.js";
import { wavLayout, wavSamples } from "../sound/local-sound.js";

const MOSAIC_SIDE = 1600;

/** What `Player` needs of a recording. */
export function projectSound(project, { id, duration }) {
  const excerpt = async (start, end) =>
    (await send(project.url(["files", id, "audio"], { start, end }))).blob;
  return {
    seconds: duration,
    async samples(start, end, rate) {
      const wav = await excerpt(start, end);
      return wavSamples(wav, await wavLayout(wav), 0, Infinity, rate);
    },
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

/** A region's bounds with a margin of `share` of its longer side, within the picture. */
export function widened(region, share, { width, height }) {
  const [left, top, right, bottom] = boundsOf(region) ?? [0, 0, width, height];
  const margin = share * Math.max(right - left, bottom - top, 40);
  const edges = [left - margin, top - margin, right + margin, bottom + margin];
  return edges.map((edge, index) => Math.round(Math.max(0, Math.min(edge, index % 2 ? height : width))));
}

/** Fills `frame` with a box of a mosaic, true to scale, under a surface that shows the same box. */
export function showMosaic(frame, project, file, surface, box, tallestRem) {
  const aspect = (box[2] - box[0]) / (box[3] - box[1]);
  Object.assign(frame.style, { aspectRatio: aspect, maxWidth: `${tallestRem * aspect}rem` });
  fill(frame, projectImage(project, { file: file.id, box }, MOSAIC_SIDE, file.name), surface.node);
  surface.show({ window: box });
}

/** 0:03–0:05, or the size of an area. */
export function describeRegion(region) {
  // In tenths, a brief note would end when it starts.
  const digits = region.end - region.start < 0.1 ? 2 : 1;
  const exact = (time) => time.toFixed(digits).replace(/^\d+/, (seconds) => elapsed(Number(seconds)));
  if (region.start != null) return `${exact(region.start)}–${exact(region.end)}`;
  const bounds = boundsOf(region);
  return bounds ? `${whole(bounds[2] - bounds[0])} × ${whole(bounds[3] - bounds[1])} pixels` : "Whole file";
}
