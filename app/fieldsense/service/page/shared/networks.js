// The pretrained networks that the service downloads once, and how far it has come.

import { apiUrl, send, sendForJson } from "./api.js";
import { fileSize } from "./format.js";

/** Resolves to whether this user is `allowed` to start a download, and to the `downloads`. */
export const listDownloads = () => sendForJson(apiUrl(["downloads"]));
export const startDownload = (name) => send(apiUrl(["downloads", name]), { method: "POST" });
export const isDownloading = ({ state }) => state === "downloading" || state === "converting";

/** The one that `model` waits for, or any if none is named. */
export async function runningDownload(model) {
  const { downloads = [] } = await listDownloads().catch(() => ({}));
  return downloads.find((each) => (!model || each.models.includes(model)) && isDownloading(each));
}

export function showDownload({ name, state, received, bytes }, bar, words) {
  if (state === "downloading") bar.value = received / bytes;
  else bar.removeAttribute("value");
  const doing = `Downloading ${name}, once: ${fileSize(received)} of ${fileSize(bytes)}`;
  words.textContent = state === "downloading" ? doing : `Preparing ${name}, once`;
}
