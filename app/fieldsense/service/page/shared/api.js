// Requests to the service's public API, and its key, which is asked for once and kept for this tab only.

import { byId } from "./dom.js";

// Relative to the page, so that it also works behind a proxy's path prefix.
const ROOT = location.origin + location.pathname;

/** An error reply of the service, or a request that got none. */
export class ServiceError extends Error {
  constructor({ code, message, doubt }) {
    super(message);
    Object.assign(this, { code, doubt });
  }
}

/** The address of a route, whose `path` is a list of names. An option that is an array is repeated. One that is empty is left out. */
export function apiUrl(path, options = {}) {
  const url = new URL(["v1", ...path].map(encodeURIComponent).join("/"), ROOT);
  for (const [option, given] of Object.entries(options)) {
    for (const value of [given].flat()) if ((value ?? "") !== "") url.searchParams.append(option, value);
  }
  return url.href;
}

export const modelUrl = (name, action, options) => apiUrl(["models", name].concat(action ?? []), options);
export const jsonBody = (value) => new Blob([JSON.stringify(value)], { type: "application/json" });

let served = [];

/** The cards that `listModels` last got. */
export const servedCards = () => served;

export async function listModels() {
  // With a key set, the readiness check names no models.
  const { models } = await sendForJson(new URL("readyz", ROOT));
  if (!models && storedKey() === null) await askForKey();
  return (served = (await sendForJson(apiUrl(["models"]))).models);
}

export const fullCard = (name) => sendForJson(modelUrl(name));

/** Scans that the page already has, as one file in another format. */
export function exportScans(scans, format, request) {
  return send(apiUrl(["scans", "export"], { format }), { ...request, body: jsonBody({ scans }) });
}

export async function sendForJson(url, request) {
  return JSON.parse((await (await send(url, request)).blob.text()) || "null");
}

/** Posts `body` if there is one. `onProgress` gets the share uploaded. Aborting hangs up, which stops the work. */
export async function send(url, request = {}) {
  for (;;) {
    const reply = await exchange(url, request);
    if (reply.status >= 200 && reply.status < 300)
      return { blob: reply.response, name: attachmentName(reply) };
    const error = await errorIn(reply);
    if (error.code !== "unauthorized") throw error;
    await askForKey();
  }
}

// XMLHttpRequest, since fetch tells nothing of an upload's progress.
function exchange(url, { body, method = body ? "POST" : "GET", signal, onProgress }) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.responseType = "blob";
    if (storedKey() !== null)
      request.setRequestHeader("Authorization", `Bearer ${asHeaderBytes(storedKey())}`);
    request.upload.onprogress = (event) => onProgress?.(event.loaded / event.total);
    request.onload = () => resolve(request);
    request.onerror = () =>
      reject(new ServiceError({ code: "no_connection", message: "the service did not answer" }));
    request.onabort = () => reject(new DOMException("cancelled", "AbortError"));
    signal?.addEventListener("abort", () => request.abort());
    request.send(body);
  });
}

const asHeaderBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

async function errorIn(reply) {
  const { error } =
    reply.response?.type === "application/json" ? JSON.parse(await reply.response.text()) : {};
  if (error?.code) return new ServiceError(error);
  const code = reply.status === 413 ? "upload_too_large" : "proxy";
  return new ServiceError({ code, message: `a server on the way answered with status ${reply.status}` });
}

function attachmentName(reply) {
  const name = reply.getResponseHeader("Content-Disposition")?.split("UTF-8''")[1];
  return name && decodeURIComponent(name);
}

const STORED_AS = "fieldsense-key";
let asking = null;

export const storedKey = () => sessionStorage.getItem(STORED_AS);

export function forgetKey() {
  sessionStorage.removeItem(STORED_AS);
  location.reload();
}

/** Resolves when a key has been entered. Requests that are refused together share one question. */
export function askForKey() {
  asking ??= new Promise((resolve) => {
    const [form, input] = [byId("key-form"), byId("key")];
    byId("key-refused").hidden = storedKey() === null;
    sessionStorage.removeItem(STORED_AS);
    form.hidden = false;
    input.focus();
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(STORED_AS, input.value.trim());
      form.reset();
      form.hidden = true;
      asking = null;
      resolve();
    };
  });
  return asking;
}
