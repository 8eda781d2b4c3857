// Deep comparison, for `toEqual` and `toMatchObject`.

/** The first place where two values differ. */
export interface Difference {
  /** As in `.items[2].name`, and empty at the root. */
  readonly path: string;
  readonly actual: unknown;
  readonly expected: unknown;
}

/** With `partial`, an object in `actual` may have properties that the one in `expected` lacks. */
export function difference(actual: unknown, expected: unknown, partial = false): Difference | undefined {
  return compare({ path: "", actual, expected }, partial, []);
}

function compare(here: Difference, partial: boolean, above: Difference[]): Difference | undefined {
  const { path, actual, expected } = here;
  if (Object.is(actual, expected)) return undefined;
  if (!isObject(actual) || !isObject(expected)) return here;
  // A cycle is equal if nothing else on the way round it differs.
  if (above.some((pair) => pair.actual === actual && pair.expected === expected)) return undefined;
  const isPattern = partial && kind(expected) === "[object Object]";
  if (!isPattern && kind(actual) !== kind(expected)) return here;

  const ancestors = [...above, here];
  const within = (step: string, left: unknown, right: unknown): Difference | undefined =>
    compare({ path: path + step, actual: left, expected: right }, partial, ancestors);

  if (expected instanceof Set || expected instanceof Map) {
    const unmatched = [...(actual as Iterable<unknown>)];
    for (const item of expected) {
      const index = unmatched.findIndex((candidate) => !within("", candidate, item));
      if (index < 0) return here;
      unmatched.splice(index, 1);
    }
    return unmatched.length > 0 ? here : undefined;
  }
  if (!isPattern && within("", essence(actual), essence(expected))) return here;

  const isList = Array.isArray(expected) || ArrayBuffer.isView(expected);
  for (const key of new Set([...Object.keys(expected), ...(isPattern ? [] : Object.keys(actual))])) {
    const found = within(isList ? `[${key}]` : `.${key}`, Reflect.get(actual, key), Reflect.get(expected, key));
    if (found) return found;
  }
  return undefined;
}

/** What an object holds that its enumerable properties do not show. */
function essence(value: object): unknown {
  if (Array.isArray(value)) return value.length;
  if (value instanceof Date) return value.getTime();
  if (value instanceof Error) return `${value.name}: ${value.message}`;
  if (value instanceof ArrayBuffer) return new Uint8Array(value).join();
  if (value instanceof DataView) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength).join();
  if (ArrayBuffer.isView(value) || kind(value) === "[object Object]") return undefined;
  if (Symbol.iterator in value) return [...(value as Iterable<unknown>)];
  // What cannot be seen into, such as a promise, is equal only to itself.
  const shown = String(value);
  return shown === kind(value) ? Symbol() : shown;
}

function isObject(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}

function kind(value: object): string {
  return Object.prototype.toString.call(value);
}
