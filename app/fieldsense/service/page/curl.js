// The command that repeats a result, for a POSIX shell.

import { button, disclosure, el } from "./shared/dom.js";
import { storedKey } from "./key.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curlLine(job) {
  const words = ["curl"];
  if (storedKey() !== null) words.push("-H", '"Authorization: Bearer $FIELDSENSE_API_KEY"');
  // -T streams a file of any size. With -g and ./ a name such as "a[1].wav" or "-" is only a name.
  if (job.file) words.push("-g", "-X", "POST", "-T", quoted(`./${job.file.name}`));
  else words.push("-H", quoted("Content-Type: application/json"), "-d", quoted(JSON.stringify(job.reading)));
  return [...words, quoted(job.url())].join(" ");
}

export function curlSection(job) {
  const line = el("code", {}, curlLine(job));
  const copy = button("Copy", async () => {
    getSelection().selectAllChildren(line);
    // Browsers give the clipboard only to HTTPS and localhost, and may refuse even there.
    try {
      await navigator.clipboard.writeText(line.textContent);
      copy.textContent = "Copied";
    } catch {
      copy.textContent = "Selected: copy it now";
    }
  });
  return disclosure("curl", "Repeat with curl", el("div", { class: "command" }, el("pre", {}, line), copy));
}
