// What the event loop in `src/run/mod.rs` calls: the start of each job, and the events that move it on.

import { dispatch, type CallContext, type Target } from "./dispatch.ts";
import { adopt } from "./extension.ts";
import { installGlobals } from "./globals.ts";
import * as native from "./native.js";
import type { Outcome } from "./results.ts";

export { awaitsCancel, cancel, end, fire, reject, resolve } from "./job.ts";

type Role = "extension" | "tests";

installGlobals();

export async function load(role: Role): Promise<Outcome> {
  const cases = role === "tests" ? native.load("test/cases.ts") : undefined;
  cases?.open();
  const [evaluated, exports] = native.evaluateEntry();
  await evaluated;
  return { value: cases ? cases.close() : adopt(exports.default) };
}

export function call(target: Target | { test: number }, input: unknown, context: CallContext): Promise<Outcome> {
  if (typeof target === "object" && "test" in target) return native.load("test/cases.ts").run(target.test);
  return dispatch(target, input, context);
}
