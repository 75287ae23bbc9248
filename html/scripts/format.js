"use strict";
// Numbers, dates and names as text.

const Format = (() => {
  /** It rounds as Python does for the terminal: from the number's exact value, and a tie to the even digit. */
  function rounding(options) {
    const format = new Intl.NumberFormat("en-US", { ...options, roundingMode: "halfEven" });
    return (value) => format.format(value.toFixed(60));
  }

  const whole = rounding({ maximumFractionDigits: 0 });
  const fixed = [0, 1, 2].map((digits) => rounding({ minimumFractionDigits: digits, maximumFractionDigits: digits, useGrouping: false }));
  const UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]];
  const LAYERS = new Map([["c", "C"], ["bindings_v2", "bindings v2"], ["cupy", "CuPy"], ["python", "Python"], ["asv-runner", "asv’s runner"]]);

  const sign = (value, signed) => (value < 0 ? "−" : signed ? "+" : "");

  function time(ns, signed = false) {
    const size = Math.abs(ns);
    const unit = UNITS.find(([scale]) => size >= scale * 0.9995);
    const value = unit ? size / unit[0] : size;
    const digits = unit ? (value < 9.995 ? 2 : value < 99.95 ? 1 : 0) : value < 9.95 ? 1 : 0;
    return `${sign(ns, signed)}${fixed[digits](value)}\u00a0${unit ? unit[1] : "ns"}`;
  }

  const count = (value, signed = false) => sign(value, signed) + whole(Math.abs(value));

  const fourDigits = rounding({ maximumSignificantDigits: 4 });
  const BYTES = [[1e9, "GB"], [1e6, "MB"], [1e3, "kB"]];

  /** What an ordinary benchmark gives. */
  function quantity(value, unit, signed = false) {
    const [scale, name] = (unit === "bytes" && BYTES.find(([size]) => Math.abs(value) >= size)) || [1, unit];
    const size = Math.abs(value) / scale;
    return `${sign(value, signed)}${(size < 1000 ? fourDigits : whole)(size)}\u00a0${name}`;
  }

  const amount = (value, unit, signed) =>
    (unit === "ns" ? time(value, signed) : unit === "instructions" ? count(value, signed) : quantity(value, unit, signed));

  function ratio(before, after) {
    if (before <= 0 || after <= 0) return "";
    const growth = after / before - 1;
    if (growth >= 1) return `×${fixed[growth < 9 ? 1 : 0](after / before)}`;
    return `${sign(growth, true)}${fixed[Math.abs(growth) < 0.1 ? 1 : 0](Math.abs(growth * 100))}%`;
  }

  return {
    time,
    count,
    ratio,
    amount,
    /** With no zeros to spare, for an axis or the budget. */
    round: (value, unit = "ns") =>
      unit === "ns" ? time(value).replace(/\.0+\b|(\.\d)0\b/, "$1").replace(/^0\D+$/, "0") : amount(value, unit).replace(unit === "bytes" ? "" : `\u00a0${unit}`, ""),
    range: (low, high) => `${time(low)} to ${time(high)}`.replace(/\u00a0(\S+)(?= to .*\u00a0\1$)/, ""),
    date: (ms) => new Date(ms).toISOString().slice(0, 10),
    layer: (name) => LAYERS.get(name) ?? name,
    plural: (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`,
    packages: (versions) => Object.entries(versions).map((entry) => entry.join("\u00a0")).join(", "),
    /** Calls in a second, from the time for each. */
    rate: (ns) => `${rounding({ maximumSignificantDigits: 3 })(1e9 / ns)}\u00a0calls/s`,
    hardware: (machine) => `${machine.gpu ?? "Null driver"}, ${machine.cpu}, Python ${machine.python}`,
    family: (operation) => operation.replace(/\.[^.(]*(\(.*)?$/s, ""),
  };
})();
