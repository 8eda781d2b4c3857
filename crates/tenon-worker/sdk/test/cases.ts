// The tests of one file: registering them, and running one while counting its assertions.

import { mistake, text, wrong } from "../arguments.ts";
import * as native from "../native.js";
import type { Outcome } from "../results.ts";

export interface Tally {
  assertions: number;
  /** Where each `.rejects` was written that has not been decided yet. */
  readonly undecided: Set<Error>;
}

interface Case {
  readonly name: string;
  readonly at: native.Location | null;
  readonly body: () => unknown;
}

const cases: Case[] = [];
let phase: "unused" | "registering" | "running" = "unused";

/** That of the test under way. */
export let tally: Tally = { assertions: 0, undecided: new Set() };

export function test(name: string, body: () => void | Promise<void>): void {
  if (phase === "unused") throw mistake("test() works only under `tenon test`", "move it to a tests/*.test.ts file");
  if (phase === "running") throw mistake("test() cannot be called inside a test", "call it at the file's top level");
  text("the name of a test", name);
  if (typeof body !== "function") throw wrong("the body of a test", "a function", body);
  cases.push({ name, body, at: native.locate(new Error()) });
}

export function open(): void {
  phase = "registering";
}

export function close(): Omit<Case, "body">[] {
  phase = "running";
  return cases.map(({ name, at }) => ({ name, at }));
}

export async function run(index: number): Promise<Outcome> {
  const body = cases[index]?.body;
  if (!body) throw new Error(`the file has no test number ${index}`);
  tally = { assertions: 0, undecided: new Set() };
  await body();
  for (const site of tally.undecided) {
    const error = mistake("the test ended before this `.rejects` was decided", "put `await` before it");
    native.restack(error, site);
    throw error;
  }
  // An assertion that failed in a promise which the test did not await is a failure all the same.
  for (const reason of native.takeUnhandled()) throw reason;
  return { value: tally.assertions };
}
