// Headers.

import { wrong } from "../arguments.ts";
import { byName, pairsOf } from "./url.ts";

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const SURROUNDING_SPACE = /^[\t\n\r ]+|[\t\n\r ]+$/g;
const FORBIDDEN = /[\0\n\r\u0100-\uffff]/;

/** Takes headers as they are: a server may send what code is not allowed to. */
export let received: (pairs: Iterable<[string, string]>) => Headers;

export class Headers {
  /** By name, in lower case. */
  readonly #values = new Map<string, string[]>();

  static {
    received = (pairs) => {
      const headers = new Headers();
      for (const [name, values] of Map.groupBy(pairs, ([each]) => each.toLowerCase())) {
        headers.#values.set(
          name,
          values.map(([, value]) => value),
        );
      }
      return headers;
    };
  }

  constructor(init: HeadersInit = []) {
    if (typeof init !== "object" || init === null) throw wrong("headers", "an object or a list of pairs", init);
    for (const [name, value] of pairsOf(init)) this.append(name, value);
  }

  get [Symbol.toStringTag](): string {
    return "Headers";
  }

  append(name: string, value: string): void {
    const key = keyOf(name);
    this.#values.set(key, [...(this.#values.get(key) ?? []), valueOf(key, value)]);
  }

  delete(name: string): void {
    this.#values.delete(keyOf(name));
  }

  get(name: string): string | null {
    const key = keyOf(name);
    return this.#values.get(key)?.join(key === "cookie" ? "; " : ", ") ?? null;
  }

  getSetCookie(): string[] {
    return [...(this.#values.get("set-cookie") ?? [])];
  }

  has(name: string): boolean {
    return this.#values.has(keyOf(name));
  }

  set(name: string, value: string): void {
    this.#values.set(keyOf(name), [valueOf(name, value)]);
  }

  forEach(visit: (value: string, name: string, headers: Headers) => void, self?: unknown): void {
    for (const [name, value] of this) visit.call(self, value, name, this);
  }

  entries(): IteratorObject<[string, string], undefined> {
    // A cookie can hold a comma, so cookies are never joined.
    const pairs = [...this.#values].flatMap(([name, values]) =>
      (name === "set-cookie" ? values : [this.get(name) ?? ""]).map((value): [string, string] => [name, value]),
    );
    return pairs.toSorted(byName).values();
  }

  keys(): IteratorObject<string, undefined> {
    return this.entries().map(([name]) => name);
  }

  values(): IteratorObject<string, undefined> {
    return this.entries().map(([, value]) => value);
  }

  [Symbol.iterator](): IteratorObject<[string, string], undefined> {
    return this.entries();
  }
}

export function isToken(text: string): boolean {
  return TOKEN.test(text);
}

function keyOf(name: string): string {
  if (!isToken(`${name}`)) throw new TypeError(`${JSON.stringify(`${name}`)} is not a valid header name`);
  return `${name}`.toLowerCase();
}

function valueOf(name: string, value: string): string {
  const trimmed = `${value}`.replace(SURROUNDING_SPACE, "");
  if (FORBIDDEN.test(trimmed)) {
    throw new TypeError(`the value of the header ${name} holds a line break, a NUL or a character outside Latin-1`);
  }
  return trimmed;
}
