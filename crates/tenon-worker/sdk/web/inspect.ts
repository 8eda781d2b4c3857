// Shows any value as text for a person, much as Node does. It calls no getter of a plain object.

export interface Style {
  /** How many levels of objects are opened below the first. */
  readonly depth: number;
  /** Whether an error comes with its stack. */
  readonly stacks: boolean;
}

const MOST_ITEMS = 100;
const LINE_WIDTH = 80;
const PLAIN_KEY = /^[A-Za-z_$][\w$]*$/;

/** The web's classes keep their state behind getters. These are the ones worth showing. */
const GETTERS: Record<string, string[] | undefined> = {
  AbortController: ["signal"],
  AbortSignal: ["aborted"],
  Request: ["headers"],
  Response: ["headers"],
  URL: ["href"],
  ArrayBuffer: ["byteLength"],
  DataView: ["byteLength", "byteOffset"],
};

export function inspect(value: unknown, style: Style): string {
  return show(value, style, []);
}

function show(value: unknown, style: Style, above: object[]): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return `[Function: ${String(value.name) || "(anonymous)"}]`;
  if (typeof value !== "object" || value === null) return Object.is(value, -0) ? "-0" : String(value);
  if (above.includes(value)) return "[Circular]";
  try {
    return showObject(value, style, above);
  } catch {
    // A revoked proxy, say. Looking at a value must never be what fails a call.
    return "[unreadable]";
  }
}

function showObject(value: object, style: Style, above: object[]): string {
  if (value instanceof Date) return Number.isNaN(value.getTime()) ? "Invalid Date" : value.toISOString();
  if (value instanceof RegExp) return String(value);
  const name = classOf(value);
  const inner = (part: unknown): string => show(part, style, [...above, value]);
  if (value instanceof Number || value instanceof String || value instanceof Boolean) {
    return `[${name}: ${inner(value.valueOf())}]`;
  }
  if (above.length > style.depth) return `[${name}]`;

  if (Array.isArray(value) || (ArrayBuffer.isView(value) && !(value instanceof DataView))) {
    const list = value as unknown[];
    return enclose(name === "Array" ? "[" : `${name}(${list.length}) [`, first(list, list.length, inner), "]");
  }
  if (value instanceof Set) return enclose(`${name}(${value.size}) {`, first(value, value.size, inner), "}");
  const tag = String(Reflect.get(value, Symbol.toStringTag));
  if (value instanceof Map || tag === "Headers" || tag === "URLSearchParams") {
    const pairs = [...(value as Iterable<[unknown, unknown]>)];
    const shown = first(pairs, pairs.length, ([key, item]) => `${inner(key)} => ${inner(item)}`);
    return enclose(`${name}(${pairs.length}) {`, shown, "}");
  }

  const keys = Reflect.ownKeys(value).filter((key) => Object.prototype.propertyIsEnumerable.call(value, key));
  if (value instanceof Error) {
    const more = ["cause", "errors"].filter((key) => Object.hasOwn(value, key) && !keys.includes(key));
    const own = [...keys.filter((key) => key !== "name" && key !== "message" && key !== "stack"), ...more];
    const [heading, fields] = [showError(value, style), own.map((key) => field(value, key, inner))];
    return fields.length > 0 ? enclose(`${heading} {`, fields, "}") : heading;
  }
  const fields = first(keys, keys.length, (key) => field(value, key, inner));
  const hidden = Object.hasOwn(GETTERS, tag) ? (GETTERS[tag] ?? []) : [];
  fields.push(...hidden.map((key) => `${key}: ${inner(Reflect.get(value, key))}`));
  return enclose(name === "Object" ? "{" : `${name} {`, fields, "}");
}

/** The name and message may have changed since the stack was written, so only its frames are used. */
function showError(error: Error, style: Style): string {
  const heading = error.message ? `${error.name}: ${error.message}` : error.name;
  const frames = style.stacks ? /(\n {4}at .*)*$/.exec(String(error.stack).replace(heading, ""))?.[0] : "";
  return frames ? heading + frames : `[${heading}]`;
}

function field(object: object, key: string | symbol, inner: (part: unknown) => string): string {
  const { value, get, set } = Object.getOwnPropertyDescriptor(object, key) ?? {};
  const name = typeof key === "symbol" ? `[${String(key)}]` : PLAIN_KEY.test(key) ? key : JSON.stringify(key);
  return `${name}: ${get ? "[Getter]" : set ? "[Setter]" : inner(value)}`;
}

function first<T>(items: Iterable<T>, count: number, showItem: (item: T) => string): string[] {
  const shown = Iterator.from(items).take(MOST_ITEMS).map(showItem).toArray();
  return count > MOST_ITEMS ? [...shown, `... ${count - MOST_ITEMS} more`] : shown;
}

/** On one line if that fits, else with each part on a line of its own. */
function enclose(opening: string, parts: string[], closing: string): string {
  if (parts.length === 0) return opening + closing;
  const line = `${opening} ${parts.join(", ")} ${closing}`;
  const isNumbers = parts.every((part) => /^[-\d.]/.test(part));
  if ((line.length <= LINE_WIDTH || isNumbers) && !line.includes("\n")) return line;
  return `${opening}\n  ${parts.join(",\n").replaceAll("\n", "\n  ")}\n${closing}`;
}

function classOf(value: object): string {
  const name: unknown = Object.getPrototypeOf(value)?.constructor?.name;
  return typeof name === "string" && name !== "" ? name : "Object";
}
