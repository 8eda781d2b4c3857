// Checks of what an author passes to the SDK. Types are not checked before the code runs, so these are all there is.

export type Callable = (...values: unknown[]) => unknown;

/** A `TypeError` whose `help` is shown with it. */
export function mistake(message: string, help?: string): TypeError {
  return Object.assign(new TypeError(message), help === undefined ? {} : { help });
}

/** `what` names the argument, and `expected` completes "must be". */
export function wrong(what: string, expected: string, value: unknown): TypeError {
  return mistake(`${what} must be ${expected}, but it is ${describe(value)}`);
}

export function describe(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.length > 40 ? `${value.slice(0, 40)}…` : value);
  if (typeof value === "function") return "a function";
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Promise) return "a promise, which lacks an `await`";
  return Array.isArray(value) ? "a list" : "an object";
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Promise);
}

export function record(what: string, value: unknown): Record<string, unknown> {
  if (!isRecord(value)) throw wrong(what, "an object", value);
  return value;
}

export function text(what: string, value: unknown): string {
  if (typeof value !== "string") throw wrong(what, "a string", value);
  return value;
}

export function texts(what: string, value: unknown): string[] {
  if (!Array.isArray(value)) throw wrong(what, "a list of strings", value);
  return Array.from(value, (item, index) => text(`item ${index} of ${what}`, item));
}

export function finite(what: string, value: unknown): number {
  if (typeof value !== "number" || !Number.isFinite(value)) throw wrong(what, "a finite number", value);
  return value;
}

export function whole(what: string, value: unknown): number {
  if (typeof value === "number" && Number.isInteger(value) && value >= 0 && value < 2 ** 32) return value;
  throw wrong(what, "a whole number", value);
}

export function callable(what: string, value: unknown): Callable {
  if (typeof value !== "function") throw wrong(what, "a function", value);
  return value as Callable;
}

export function milliseconds(what: string, value: unknown): number {
  if (typeof value !== "number" || !(value > 0 && value <= Number.MAX_SAFE_INTEGER)) {
    throw wrong(what, "a positive number of milliseconds", value);
  }
  return Math.ceil(value);
}

export function oneOf<const T extends string>(what: string, value: unknown, choices: readonly T[]): T {
  if (!choices.includes(value as T)) throw wrong(what, choices.map((choice) => `"${choice}"`).join(" or "), value);
  return value as T;
}

export function optional<T>(what: string, value: unknown, check: (what: string, value: unknown) => T): T | undefined {
  return value === undefined ? undefined : check(what, value);
}

/** An object with none but the known keys. `owner` is what takes it, as in "ctx.run". */
export function options<const Key extends string>(
  owner: string,
  value: unknown,
  known: readonly Key[],
): { [K in Key]?: unknown } {
  const given = value === undefined ? {} : record(`the options of ${owner}`, value);
  const unknown = Object.keys(given).find((key) => !known.includes(key as Key));
  if (unknown !== undefined) throw mistake(`${owner} has no option \`${unknown}\``, `it takes ${known.join(", ")}`);
  return given as { [K in Key]?: unknown };
}
