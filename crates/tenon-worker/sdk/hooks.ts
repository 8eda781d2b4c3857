// What an extension adds to a run, as an author registers it: hooks, prompt sections and providers.

import { callable, mistake, oneOf, optional, options, text, texts, wrong, type Callable } from "./arguments.ts";
import * as native from "./native.js";

/** A contribution's entry in the contract, and its code. */
export interface Contribution {
  readonly name: string;
  readonly contract: object;
  readonly run: Callable;
}

export const KINDS = ["shell", "read", "write", "fetch", "other"] as const;
const ABOUT_CALLS = ["policy", "tool_handle", "tool_result"] as const;
export const RUN_HOOKS = [
  "session_start",
  "session_end",
  "user_prompt",
  "system_prompt",
  "budget",
  "pre_step",
  "response",
  ...ABOUT_CALLS,
  "solver",
  "step_complete",
  "compaction",
] as const;

export function defineHook(name: string, match: unknown, handler: unknown): Contribution {
  if (match !== undefined && !ABOUT_CALLS.some((hook) => hook === name)) {
    throw mistake(`\`${name}\` is about no one tool call, so it takes no match`, "give the handler alone");
  }
  const known = name === "tool_result" ? (["tools", "kinds", "failClosed"] as const) : (["tools", "kinds"] as const);
  const { tools, kinds, failClosed } = options(`the match of \`${name}\``, match, known);
  const matcher = {
    tools: optional("`tools`", tools, texts),
    kinds: optional("`kinds`", kinds, texts)?.map((kind) => oneOf("each of `kinds`", kind, KINDS)),
    failClosed: Boolean(failClosed),
  };
  const run = callable(`the handler of \`${name}\``, handler);
  const isOfRun = RUN_HOOKS.some((hook) => hook === name);
  return { name, contract: { on: name, matcher }, run: isOfRun ? givingVerdict(name, run) : run };
}

function givingVerdict(name: string, handler: Callable): Callable {
  return async (event, ctx) => {
    const given = await handler(event, ctx);
    if (given === undefined || given === null || name === "session_end" || name === "step_complete") return undefined;
    // In JSON an `Error`, a `Map` or a function would come to nothing, and a guard's objection would go unheard.
    if (Object.prototype.toString.call(given) === "[object Object]") return given;
    throw wrong("its verdict", "nothing or a plain object (not an Error, a Map or the like)", given);
  };
}

export function defineSection(givenName: unknown, section: unknown): Contribution {
  const name = text("the name of a prompt section", givenName);
  const fixed = typeof section === "string" ? section : undefined;
  const run = fixed === undefined ? callable(`the prompt section "${name}", if it is no text,`, section) : () => fixed;
  return { name, contract: { name, text: fixed, definedAt: native.locate(new Error()) }, run };
}

export function defineProvider(givenName: unknown, given: unknown): Contribution {
  const name = text("the name of a provider", givenName);
  const { models, complete } = options(`the provider "${name}"`, given, ["models", "complete"]);
  const contract = { name, models: texts("`models`", models), definedAt: native.locate(new Error()) };
  return { name, contract, run: callable("`complete`", complete).bind(given) };
}
