// A plant's quantities, by the names that the table reader gives them.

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

export const nameOf = (key) => (key === "time" ? "Date or time" : (QUANTITIES.get(key)?.[0] ?? key));
export const unitOf = (key) => QUANTITIES.get(key)?.[1] ?? "";
