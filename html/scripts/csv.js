"use strict";
// A view's rows as a file.

const Csv = (() => {
  function field(value) {
    if (typeof value === "number") return String(value);
    // A spreadsheet would run text that starts like a formula, even after blanks.
    const text = String(value ?? "").replace(/^(?=\s*[=+\-@＝＋－＠]|[\t\r\n])/, "'");
    return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  }

  function save(name, columns, rows) {
    const lines = [columns, ...rows.map((row) => columns.map((column) => row[column]))];
    const text = lines.map((line) => `${line.map(field).join(",")}\r\n`).join("");
    const href = URL.createObjectURL(new Blob([text], { type: "text/csv;charset=utf-8" }));
    h("a", { href, download: `${name.replace(/[^\w.-]+/g, "-")}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  const RESULT_COLUMNS = [
    "machine", "driver", "commit", "revision", "date", "subject", "packages", "operation", "version", "layer",
    "ns", "low", "high", "overhead_ns", "overhead_low", "overhead_high", "over_bindings_ns", "budget",
    "instructions", "processes", "driver_calls", "skipped", "failed", "exempt", "value", "unit", "measured_at", "environment", "shared_from",
  ];

  const pins = (packages) => Object.entries(packages).map((entry) => entry.join("==")).join(" ");

  return {
    RESULT_COLUMNS,
    pins,
    /** A row for each layer of an operation at one commit. */
    results: (machine, point, operation, results) => [...results].map(([layer, result]) => ({
      environment: machine.environment,
      ...result,
      machine: machine.name,
      driver: result.null_driver ? "null" : machine.driver,
      commit: point.hash,
      revision: point.name,
      date: Format.date(point.date),
      measured_at: result.measured ?? point.measured,
      subject: point.subject,
      packages: pins(point.packages),
      operation,
      layer,
      driver_calls: result.driver_calls?.join(" "),
    })),
    /** `rows` is called at the click, so the file holds what the filters leave. */
    button: (name, columns, rows) =>
      h("button", { type: "button", id: "csv", onclick: () => save(name, columns, rows()) }, "Download CSV"),
  };
})();
