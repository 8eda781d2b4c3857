// `console`. Every level goes to the host's log.

import * as native from "../native.js";
import { inspect } from "./inspect.ts";

const DEPTH = 4;

const counts = new Map<string, number>();
const starts = new Map<string, number>();
let indent = "";

export const console: Console = {
  log,
  info: log,
  debug: log,
  warn: log,
  error: log,
  table: (value) => log(value),
  trace: (...values) => log(Object.assign(new Error(format(values)), { name: "Trace" })),
  dir: (value, options) => log(show(value, options?.depth === null ? Infinity : options?.depth)),
  assert(condition, ...values) {
    if (!condition) log(values.length > 0 ? `Assertion failed: ${format(values)}` : "Assertion failed");
  },
  group,
  groupCollapsed: group,
  groupEnd() {
    indent = indent.slice(2);
  },
  count(label = "default") {
    counts.set(label, (counts.get(label) ?? 0) + 1);
    log(`${label}: ${counts.get(label)}`);
  },
  countReset: (label = "default") => void counts.delete(label),
  time: (label = "default") => void starts.set(label, performance.now()),
  timeLog,
  timeEnd(label = "default") {
    timeLog(label);
    starts.delete(label);
  },
};

function log(...values: unknown[]): void {
  const text = format(values);
  native.log(indent ? indent + text.replaceAll("\n", `\n${indent}`) : text);
}

function group(...values: unknown[]): void {
  if (values.length > 0) log(...values);
  indent += "  ";
}

function timeLog(label = "default", ...values: unknown[]): void {
  const start = starts.get(label);
  const elapsed = start === undefined ? "no such timer" : `${(performance.now() - start).toFixed(3)}ms`;
  log("%s: %s", label, elapsed, ...values);
}

/** A first string may hold directives, which each use up one of the other values. */
function format(values: unknown[]): string {
  const [template, ...rest] = values;
  if (typeof template !== "string" || rest.length === 0) return values.map(plain).join(" ");
  const filled = template.replace(/%[sdifjoOc%]/g, (directive) => {
    if (directive === "%%") return "%";
    return rest.length > 0 ? fill(directive, rest.shift()) : directive;
  });
  return [filled, ...rest.map(plain)].join(" ");
}

function fill(directive: string, value: unknown): string {
  try {
    switch (directive) {
      case "%s":
        return plain(value);
      case "%d":
        return show(typeof value === "bigint" ? value : Number(value));
      case "%i":
        return show(typeof value === "bigint" ? value : Number.parseInt(String(value), 10));
      case "%f":
        return show(Number.parseFloat(String(value)));
      case "%j":
        return String(JSON.stringify(value));
      case "%c":
        return "";
      default:
        return show(value);
    }
  } catch {
    // A symbol is no number, and a cycle has no JSON.
    return show(value);
  }
}

function plain(value: unknown): string {
  return typeof value === "string" ? value : show(value);
}

function show(value: unknown, depth = DEPTH): string {
  return inspect(value, { depth, stacks: true });
}
