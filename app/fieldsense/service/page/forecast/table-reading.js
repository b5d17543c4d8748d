// How a table was read, and the controls that correct it or settle a doubt.

import { button, disclosure, el, table } from "../shared/dom.js";
import { form, select, selectField, textField, wholeField } from "../shared/fields.js";
import { sentence } from "../shared/format.js";
import { QUANTITIES, nameOf, nameWithin } from "./quantities.js";

const WORDS = {
  side: { influent: "Influent (inlet)", effluent: "Effluent (outlet)" },
  date_order: { dmy: "Day first", mdy: "Month first", ymd: "Year first" },
  decimal: { ".": "Point: 1.5", ",": "Comma: 1,5" },
  flow_unit: { "m3/d": "m³/d", "m3/h": "m³/h", "m3/s": "m³/s", "l/s": "L/s", "ml/d": "ML/d", mgd: "MGD" },
};
const UNSET = { column: [], side: "", date_order: "", decimal: "", year: "", sheet: "", where: [], flow_unit: "" };

/** NAME:AS, where the name may hold colons itself. */
const split = (pair) => pair.match(/^(.*):([^:]*)$/s).slice(1);
const corrections = (job) => new Map((job.options.column ?? []).map(split));

function correct(job, pairs, others = {}) {
  const earlier = corrections(job);
  const chosen = pairs.filter(([name, readAs]) => readAs && readAs !== "ignore" && earlier.get(name) !== readAs);
  // Only one column can be the time or a quantity, so the last choice counts.
  const isReplaced = ([name, readAs]) => chosen.some(([other, its]) => other !== name && its === readAs) && earlier.get(name) === readAs;
  const all = [...new Map([...earlier, ...pairs])].filter((pair) => pair[1] && !isReplaced(pair));
  // Another sheet has other columns.
  const sameSheet = (others.sheet ?? job.options.sheet ?? "") === (job.options.sheet ?? "");
  job.run({ ...others, column: sameSheet ? all.map((pair) => pair.join(":")) : [] });
}

export function doubtControls(job) {
  const { option, choices, columns } = job.error.doubt;
  const run = (text, others, pairs = []) => button(text, () => correct(job, pairs, others));
  const choose = (choice) => {
    if (option === "target") return run(`Forecast ${nameWithin(choice)}`, { target: [choice] });
    if (option === "where")
      return run(`Only rows with “${split(choice)[1]}”`, { where: [...(job.options.where ?? []), choice] });
    if (option !== "column") return run(WORDS[option]?.[choice] ?? choice, { [option]: choice });
    const [name, readAs] = split(choice);
    return run(`${readAs === "ignore" ? "Leave out" : "Use"} “${name}”`, {}, [[name, readAs]]);
  };
  const otherwise = {
    sheet: () => run("Join them all", { join: true }),
    where: () => run("All rows", {}, [[columns[0], "ignore"]]),
  }[option];
  const asked = option === "where" ? [] : (columns ?? []);
  const year = wholeField("year", "Year of the oldest row", { min: 1900, max: 2200, required: true });
  return [
    choices && el("div", { class: "row" }, choices.map(choose), otherwise?.()),
    option === "year" && form("Continue", year, (values) => job.run(values)),
    asked.length > 0 && [
      el("p", {}, choices ? "Or say what each column holds:" : "Say what each column holds:"),
      columnsForm(
        job,
        asked.map((name) => ({ name, asked: true })),
        "Continue",
      ),
    ],
  ];
}

export function readingSection(job) {
  const { options, reply } = job;
  // After a correction that fails, the columns are still there to correct again.
  job.columns = reply?.columns ?? job.columns ?? [];
  const choice = (name, label) =>
    selectField(name, label, [["", "Automatic"], ...Object.entries(WORDS[name])], options[name]);
  const fields = [
    choice("side", "Unmarked columns"),
    choice("date_order", "Dates"),
    choice("decimal", "Decimal mark"),
    wholeField("year", "First year", { min: 1900, max: 2200, value: options.year, placeholder: "Automatic" }),
    textField("sheet", "Sheet", { value: options.sheet, placeholder: "Automatic" }),
  ];
  const corrected = Object.keys(UNSET).some((name) => options[name]?.length);
  const used = job.columns.filter((column) => column.read_as);
  const title = reply
    ? `How the columns were read: ${used.length} of ${job.columns.length} used`
    : "How to read the table";
  const targets = reply?.forecasts.map((each) => each.target) ?? [];
  const chief = used.filter((column) => ["time", ...targets].includes(column.read_as));
  const pairing = ({ name, read_as: readAs }) => el("li", {}, `${name} → `, el("strong", {}, nameOf(readAs)));
  return el(
    "div",
    { class: "stack tight" },
    disclosure(
      "columns",
      title,
      [
        columnsForm(job, job.columns, "Read again", fields),
        corrected &&
          el(
            "div",
            {},
            button("Undo my corrections", () => job.run(UNSET), { class: "small" }),
          ),
      ],
      !reply && corrected && !job.error?.doubt,
    ),
    reply && el("ul", { class: "chips pairings" }, chief.map(pairing)),
    joining(job),
  );
}

/** For a plant that exports its inlet and its outlet apart, or a file a month. */
function joining(job) {
  const others = job.lines?.slice(1) ?? [];
  const run = (files) => {
    job.lines = files.length ? [job.file, ...files] : undefined;
    job.run({ join: files.length > 0 || "" });
  };
  const onchange = () => run([...others, ...picker.files]);
  const picker = el("input", { type: "file", multiple: true, hidden: true, onchange });
  return el(
    "div",
    { class: "row" },
    button("Join another export", () => picker.click(), { class: "small" }),
    others.length > 0 && [
      el("small", {}, `Joined with ${others.map((file) => file.name).join(", ")}`),
      button("Undo the join", () => run([]), { class: "small" }),
    ],
    picker,
  );
}

function columnsForm(job, columns, action, fields = []) {
  const corrected = corrections(job);
  const known = new Set(["time", ...job.card.targets, ...job.card.inputs, ...QUANTITIES.keys()]);
  const uses = [["ignore", "Leave it out"], ...[...known].map((key) => [key, nameOf(key)])];
  const row = ({ name, read_as: readAs, note, asked }, index) => {
    const automatic = asked ? "Choose…" : corrected.has(name) ? "Automatic" : nameOf(readAs ?? "Not used");
    return [
      [name, note && el("small", { class: "note" }, sentence(note))],
      select(
        `column-${index}`,
        [["", automatic], ...uses.filter(([, text]) => text !== automatic)],
        corrected.get(name),
        { "aria-label": `Read ${name} as` },
      ),
    ];
  };
  return form(
    action,
    [columns.length > 0 && table(["Column", "Read as"], columns.map(row), 2), fields],
    (values) => {
      const others = Object.fromEntries(Object.entries(values).filter(([name]) => name in UNSET));
      correct(
        job,
        columns.map(({ name }, index) => [name, values[`column-${index}`]]),
        others,
      );
    },
  );
}
