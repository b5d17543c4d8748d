// Numbers, times and sentences as people read them.

const LANGUAGE = "en-GB";

export const whole = (value) => Math.round(value).toLocaleString(LANGUAGE);
export const figure = (value) => value.toLocaleString(LANGUAGE, { maximumSignificantDigits: 3 });
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Rounding never turns a likely thing into a certain one. */
export function percent(share) {
  if (share > 0 && share < 0.005) return "<1\u00a0%";
  if (share < 1 && share >= 0.995) return ">99\u00a0%";
  return `${Math.round(100 * share)}\u00a0%`;
}

/** For a model's chance or confidence, which is never certain, however the service rounded it. */
export const chance = (share) => percent(Math.min(Math.max(share, 0.001), 0.999));

/** For a share that the user typed, such as 99.5 %. */
export const exactPercent = (share) => `${Number((100 * share).toFixed(4))}\u00a0%`;

export function fileSize(bytes) {
  const power = Math.min(3, Math.floor(Math.log10(bytes || 1) / 3));
  return `${figure(bytes / 1000 ** power)} ${["bytes", "kB", "MB", "GB"][power]}`;
}

/** 1:05, or 2:01:05. */
export function elapsed(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const padded = (part) => String(part).padStart(2, "0");
  return `${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(rest)}`;
}

/** The clock time as written, in milliseconds. The reader's own time zone must not move a plant's readings. */
export const clockTime = (iso) => Date.parse(`${iso.slice(0, 19)}Z`);

/** The zone of an ISO time. A recorder that states none keeps its own clock. */
export function zoneOf(iso) {
  const [offset] = iso.match(/Z$|[+-]\d\d:\d\d$/) ?? [];
  if (!offset) return "zone not recorded";
  return /Z|00:00/.test(offset) ? "UTC" : `UTC${offset.replace(/(?<=[+-])0|:00/g, "").replace("-", "−")}`;
}

export function moment(milliseconds, { year = false, clock = false } = {}) {
  return new Date(milliseconds).toLocaleString(LANGUAGE, {
    timeZone: "UTC",
    day: "numeric",
    month: "short",
    ...(year && { year: "numeric" }),
    ...(clock && { hour: "2-digit", minute: "2-digit" }),
  });
}

/** "a, b and 3 more". */
export function someOf(names, most) {
  return (
    names.slice(0, most).join(", ") + (names.length > most ? ` and ${whole(names.length - most)} more` : "")
  );
}

export function sentence(text) {
  const startsWithWord = /^[a-z]+[ ,:;]/.test(text);
  return (startsWithWord ? text[0].toUpperCase() + text.slice(1) : text) + (/[.?!]$/.test(text) ? "" : ".");
}

/** For a ratio of errors to those of repeating the last reading. */
export function gainOverPersistence(ratio) {
  return `${percent(Math.abs(1 - ratio))} ${ratio <= 1 ? "less" : "more"}`;
}
