// A plant's quantities, by the names that the table reader gives them.

import { figure } from "../shared/format.js";

const CONCENTRATIONS = {
  tp: "phosphorus",
  nh3: "ammonia",
  tn: "total nitrogen",
  no3: "nitrate",
  cod: "COD",
  bod: "BOD",
  ss: "suspended solids",
};

export const QUANTITIES = new Map([
  ...["Effluent", "Influent"].flatMap((side) =>
    Object.entries(CONCENTRATIONS).map(([key, name]) => [
      `${side.toLowerCase()}_${key}`,
      [`${side} ${name}`, "mg/L"],
    ]),
  ),
  ["do", ["Dissolved oxygen", "mg/L"]],
  ["ph", ["pH", ""]],
  ["effluent_ph", ["Effluent pH", ""]],
  ["flow", ["Flow", ""]],
  ["effluent_flow", ["Effluent flow", ""]],
  ["mlss", ["MLSS", "mg/L"]],
  ["orp", ["Redox potential", "mV"]],
  ["temperature", ["Temperature", "°C"]],
  ["rainfall", ["Rainfall", "mm"]],
]);

const LOADS = new Map(
  Object.entries(CONCENTRATIONS).map(([key, name]) => [`effluent_${key}_load`, [`Effluent ${name} load`, "kg/d"]]),
);
const described = (key) => QUANTITIES.get(key) ?? LOADS.get(key);

export const nameOf = (key) => (key === "time" ? "Date or time" : (described(key)?.[0] ?? key));
export const unitOf = (key) => described(key)?.[1] ?? "";
export const amount = (value, key) => `${figure(value)}\u00a0${unitOf(key)}`.trim();
export const isEffluent = (key) => LOADS.has(`${key}_load`);

/** The name as it stands inside a sentence. */
export const nameWithin = (key) =>
  described(key) ? nameOf(key).replace(/^[A-Z](?=[a-z])/, (letter) => letter.toLowerCase()) : key;
