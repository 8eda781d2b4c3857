// URL and URLSearchParams.

import * as native from "./native.js";

type Pair = [name: string, value: string];

/** Makes parameters stand for a URL's query, and tell it of each change. */
let attach: (parameters: URLSearchParams, search: string, changed: (query: string) => void) => void;

export class URLSearchParams {
  #pairs: Pair[];
  #changed: ((query: string) => void) | undefined;

  static {
    attach = (parameters, search, changed) => {
      parameters.#pairs = parse(search);
      parameters.#changed = changed;
    };
  }

  constructor(init: string | Iterable<readonly string[]> | Record<string, string> = "") {
    const isObject = typeof init === "object" && init !== null;
    this.#pairs = isObject ? pairsOf(init).map(([name, value]) => [scalars(name), scalars(value)]) : parse(`${init}`);
  }

  get size(): number {
    return this.#pairs.length;
  }

  get [Symbol.toStringTag](): string {
    return "URLSearchParams";
  }

  append(name: string, value: string): void {
    this.#pairs.push([scalars(name), scalars(value)]);
    this.#update(this.#pairs);
  }

  delete(name: string, value?: string): void {
    const matches = matching(name, value);
    this.#update(this.#pairs.filter((pair) => !matches(pair)));
  }

  get(name: string): string | null {
    return this.#pairs.find(matching(name))?.[1] ?? null;
  }

  getAll(name: string): string[] {
    return this.#pairs.filter(matching(name)).map(([, value]) => value);
  }

  has(name: string, value?: string): boolean {
    return this.#pairs.some(matching(name, value));
  }

  set(name: string, value: string): void {
    const matches = matching(name);
    const first = this.#pairs.find(matches);
    if (!first) return this.append(name, value);
    first[1] = scalars(value);
    this.#update(this.#pairs.filter((pair) => pair === first || !matches(pair)));
  }

  sort(): void {
    this.#update(this.#pairs.toSorted(byName));
  }

  forEach(visit: (value: string, name: string, parameters: URLSearchParams) => void, self?: unknown): void {
    for (const [name, value] of this) visit.call(self, value, name, this);
  }

  *entries(): Generator<Pair, undefined> {
    // By index, as the list may change on the way.
    for (let index = 0, pair; (pair = this.#pairs[index]); index++) yield [...pair];
  }

  keys(): IteratorObject<string, undefined> {
    return this.entries().map(([name]) => name);
  }

  values(): IteratorObject<string, undefined> {
    return this.entries().map(([, value]) => value);
  }

  [Symbol.iterator](): IteratorObject<Pair, undefined> {
    return this.entries();
  }

  toString(): string {
    return native.serializeQuery(this.#pairs);
  }

  #update(pairs: Pair[]): void {
    this.#pairs = pairs;
    this.#changed?.(native.serializeQuery(pairs));
  }
}

export class URL {
  #parts: native.UrlParts;
  #parameters: URLSearchParams | undefined;

  declare protocol: string;
  declare username: string;
  declare password: string;
  declare host: string;
  declare hostname: string;
  declare port: string;
  declare pathname: string;
  declare search: string;
  declare hash: string;

  static {
    const parts = [
      "protocol",
      "username",
      "password",
      "host",
      "hostname",
      "port",
      "pathname",
      "search",
      "hash",
    ] as const;
    for (const part of parts) {
      Object.defineProperty(this.prototype, part, {
        get(this: URL): string {
          return this.#parts[part];
        },
        set(this: URL, value: string): void {
          this.#parts = native.changeUrl(this.#parts.href, part, `${value}`);
          if (part === "search") this.#attach();
        },
        enumerable: true,
        configurable: true,
      });
    }
  }

  constructor(url: string | globalThis.URL, base?: string | globalThis.URL) {
    this.#parts = partsOf(url, base) ?? invalid(url);
  }

  static canParse(url: string | globalThis.URL, base?: string | globalThis.URL): boolean {
    return partsOf(url, base) !== undefined;
  }

  static parse(url: string | globalThis.URL, base?: string | globalThis.URL): URL | null {
    return URL.canParse(url, base) ? new URL(url, base) : null;
  }

  get href(): string {
    return this.#parts.href;
  }

  set href(url: string) {
    this.#parts = partsOf(url) ?? invalid(url);
    this.#attach();
  }

  get origin(): string {
    return this.#parts.origin;
  }

  get searchParams(): URLSearchParams {
    if (!this.#parameters) {
      this.#parameters = new URLSearchParams();
      this.#attach();
    }
    return this.#parameters;
  }

  get [Symbol.toStringTag](): string {
    return "URL";
  }

  toString(): string {
    return this.#parts.href;
  }

  toJSON(): string {
    return this.#parts.href;
  }

  #attach(): void {
    if (!this.#parameters) return;
    attach(this.#parameters, this.#parts.search, (query) => {
      this.#parts = native.changeUrl(this.#parts.href, "search", query);
    });
  }
}

/** The names and values in a list of pairs, or in a record. Headers are made from the same. */
export function pairsOf(init: Iterable<readonly string[]> | Record<string, string>): Pair[] {
  if (!(Symbol.iterator in init)) return Object.entries(init);
  return Array.from(init, (item) => {
    const pair = typeof item === "object" ? [...item] : [];
    if (pair.length !== 2) throw new TypeError("each item must be a pair of a name and a value");
    return pair as Pair;
  });
}

/** Orders by code unit. */
export function byName([left]: Pair, [right]: Pair): number {
  return Number(left > right) - Number(left < right);
}

function partsOf(url: unknown, base?: unknown): native.UrlParts | undefined {
  return native.parseUrl(`${url}`, base === undefined ? undefined : `${base}`);
}

function invalid(url: unknown): never {
  throw Object.assign(new TypeError(`Invalid URL: ${JSON.stringify(`${url}`)}`), { code: "ERR_INVALID_URL" });
}

function parse(search: string): Pair[] {
  return native.parseQuery(search.startsWith("?") ? search.slice(1) : search);
}

function matching(name: string, value?: string): (pair: Pair) => boolean {
  const wanted = [scalars(name), value === undefined ? undefined : scalars(value)];
  return (pair) => pair[0] === wanted[0] && (wanted[1] === undefined || pair[1] === wanted[1]);
}

function scalars(value: unknown): string {
  return `${value}`.toWellFormed();
}
