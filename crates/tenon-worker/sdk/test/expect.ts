// `expect`, and its matchers.

import type * as sdk from "tenon/test";
import { mistake, wrong } from "../arguments.ts";
import * as native from "../native.js";
import { inspect } from "../web/inspect.ts";
import { tally } from "./cases.ts";
import { difference } from "./equality.ts";

interface Verdict {
  readonly holds: boolean;
  /** Completes "expected ..." and "expected not ...". It is worked out only for a failure. */
  wanted(): string;
  /** What to show as the actual value, where that is not the value itself. */
  got?(): string;
  note?(): string;
}

type Matcher = (actual: unknown, expected: unknown) => Verdict;
type Name = keyof sdk.Matchers<void>;

const matchers: Record<Name, Matcher> = {
  toBe: (actual, expected) => ({
    holds: Object.is(actual, expected),
    wanted: () => show(expected),
    note: () => (difference(actual, expected) ? "" : "they are equal, but not the same object: use toEqual"),
  }),
  toEqual: (actual, expected) => alike(actual, expected, false),
  toMatchObject(actual, expected) {
    if (typeof expected !== "object" || !expected) throw wrong("the argument of toMatchObject", "an object", expected);
    return alike(actual, expected, true);
  },
  toContain(actual, expected) {
    const wanted = (): string => `something that contains ${show(expected)}`;
    if (typeof actual === "string") {
      if (typeof expected !== "string") throw wrong("what a string is to contain", "a string", expected);
      return { holds: actual.includes(expected), wanted };
    }
    if (!(Symbol.iterator in Object(actual))) throw wrong("the value for toContain", "a string or a list", actual);
    return { holds: [...(actual as Iterable<unknown>)].some((item) => !difference(item, expected)), wanted };
  },
  toMatch(actual, expected) {
    if (typeof actual !== "string") throw wrong("the value for toMatch", "a string", actual);
    return { holds: pattern("toMatch", expected)(actual), wanted: () => `a string that matches ${show(expected)}` };
  },
  toHaveLength(actual, expected) {
    const length: unknown = (actual as { length?: unknown } | null | undefined)?.length;
    if (typeof length !== "number") throw wrong("the value for toHaveLength", "something with a length", actual);
    const got = (): string => `a length of ${length}: ${show(actual)}`;
    return { holds: length === expected, wanted: () => `a length of ${show(expected)}`, got };
  },
  toBeGreaterThan: ordered("more than", (actual, expected) => actual > expected),
  toBeGreaterThanOrEqual: ordered("at least", (actual, expected) => actual >= expected),
  toBeLessThan: ordered("less than", (actual, expected) => actual < expected),
  toBeLessThanOrEqual: ordered("at most", (actual, expected) => actual <= expected),
  toBeDefined: (actual) => ({ holds: actual !== undefined, wanted: () => "a defined value" }),
  toBeUndefined: (actual) => ({ holds: actual === undefined, wanted: () => "undefined" }),
  toBeNull: (actual) => ({ holds: actual === null, wanted: () => "null" }),
  toBeTruthy: (actual) => ({ holds: Boolean(actual), wanted: () => "a truthy value" }),
  toBeFalsy: (actual) => ({ holds: !actual, wanted: () => "a falsy value" }),
  toBeInstanceOf(actual, expected) {
    if (typeof expected !== "function") throw wrong("the argument of toBeInstanceOf", "a class", expected);
    return { holds: actual instanceof expected, wanted: () => `an instance of ${expected.name}` };
  },
  toThrow(actual, expected) {
    if (typeof actual !== "function") throw wrong("the value for toThrow", "a function", actual);
    let result: unknown;
    try {
      result = actual();
    } catch (error) {
      return threw(error, expected);
    }
    if (result instanceof Promise) {
      throw mistake("toThrow cannot wait for an async function", "write `await expect(promise).rejects.toThrow()`");
    }
    return { holds: false, wanted: () => "an exception", got: () => `none; it returned ${show(result)}` };
  },
};

export function expect(actual: unknown): ReturnType<typeof sdk.expect> {
  const now = (negated: boolean) => (name: Name, expected: unknown) => {
    // Any promise is truthy, defined and unequal to anything, so such a check would pass for no good reason.
    if (actual instanceof Promise && name !== "toBeInstanceOf" && !(expected instanceof Promise)) {
      throw mistake(`${name} was given a promise`, "write `expect(await promise)`, or `await expect(promise).rejects`");
    }
    tally.assertions += 1;
    const failure = judge(name, negated, actual, matchers[name](actual, expected));
    if (failure) throw failure;
  };
  const later = (negated: boolean) => (name: Name, expected: unknown) => rejects(actual, name, negated, expected);
  return offer(now(false), {
    not: offer(now(true), {}),
    rejects: offer(later(false), { not: offer(later(true), {}) }),
  });
}

/** An object with every matcher, on which any other name is an error. */
function offer<R, More extends object>(
  apply: (name: Name, expected: unknown) => R,
  more: More,
): sdk.Matchers<R> & More {
  const get = (_: More, name: string | symbol): unknown => {
    if (typeof name === "symbol" || name === "then" || Object.hasOwn(more, name)) return Reflect.get(more, name);
    if (Object.hasOwn(matchers, name)) return (expected: unknown) => apply(name as Name, expected);
    const known = [...Object.keys(matchers), ...Object.keys(more)];
    throw mistake(`expect(...) has no matcher \`${name}\``, `it has ${known.join(", ")}`);
  };
  return new Proxy(more, { get }) as sdk.Matchers<R> & More;
}

async function rejects(actual: unknown, name: Name, negated: boolean, expected: unknown): Promise<void> {
  const [own, site] = [tally, new Error()];
  const promise: unknown = typeof actual === "function" ? actual() : actual;
  if (typeof (promise as PromiseLike<unknown> | undefined)?.then !== "function") {
    throw wrong("the value for `.rejects`", "a promise", promise);
  }
  own.undecided.add(site);
  const [outcome] = await Promise.allSettled([promise]);
  own.undecided.delete(site);
  own.assertions += 1;
  try {
    let failure: Error | undefined;
    if (outcome.status === "fulfilled") {
      const got = (): string => `a promise fulfilled with ${show(outcome.value)}`;
      failure = judge(`rejects.${name}`, false, promise, { holds: false, wanted: () => "a rejection", got });
    } else {
      const verdict = (name === "toThrow" ? threw : matchers[name])(outcome.reason, expected);
      failure = judge(name, negated, outcome.reason, verdict);
    }
    if (failure) throw failure;
  } catch (error) {
    if (error instanceof Error) native.restack(error, site);
    throw error;
  }
}

function judge(name: string, negated: boolean, actual: unknown, verdict: Verdict): Error | undefined {
  if (verdict.holds !== negated) return undefined;
  const lines = [
    `${negated ? "not." : ""}${name} failed`,
    `expected: ${negated ? "not " : ""}${verdict.wanted()}`,
    `  actual: ${verdict.got?.() ?? show(actual)}`,
    negated ? "" : (verdict.note?.() ?? ""),
  ];
  return new AssertionError(lines.join("\n").trimEnd());
}

class AssertionError extends Error {
  override get name(): string {
    return "AssertionError";
  }
}

function alike(actual: unknown, expected: unknown, partial: boolean): Verdict {
  const found = difference(actual, expected, partial);
  return {
    holds: !found,
    wanted: () => (partial ? `a match for ${show(expected)}` : show(expected)),
    note: () => (found?.path ? `at ${found.path}: expected ${show(found.expected)}, actual ${show(found.actual)}` : ""),
  };
}

function ordered(words: string, holds: (actual: number | bigint, expected: number | bigint) => boolean): Matcher {
  return (actual, expected) => ({
    holds: holds(numeric("the value to compare", actual), numeric("the value to compare with", expected)),
    wanted: () => `${words} ${show(expected)}`,
  });
}

function numeric(what: string, value: unknown): number | bigint {
  if (typeof value !== "number" && typeof value !== "bigint") throw wrong(what, "a number", value);
  return value;
}

function threw(error: unknown, expected: unknown): Verdict {
  const message = error instanceof Error ? error.message : String(error);
  return {
    holds: expected === undefined || pattern("toThrow", expected)(message),
    wanted: () => (expected === undefined ? "an exception" : `an exception whose message matches ${show(expected)}`),
    got: () => (error instanceof Error ? `${error.name}: ${message}` : show(error)),
  };
}

function pattern(matcher: Name, expected: unknown): (text: string) => boolean {
  if (typeof expected === "string") return (text) => text.includes(expected);
  // Unlike `test`, `search` does not go on from where a global expression last matched.
  if (expected instanceof RegExp) return (text) => text.search(expected) >= 0;
  throw wrong(`the argument of ${matcher}`, "a string or a regular expression", expected);
}

function show(value: unknown): string {
  return inspect(value, { depth: 8, stacks: false });
}
