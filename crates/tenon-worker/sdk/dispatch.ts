// Runs the part of an extension that a call's target names.

import { setClockOffset } from "./clock.ts";
import { migrate } from "./collections.ts";
import { newContext, type Lease } from "./context.ts";
import { withBase64, withBytes, withMessagesOnDemand } from "./conversation.ts";
import { adopted, type Definition } from "./extension.ts";
import type { Contribution } from "./hooks.ts";
import { job } from "./job.ts";
import type { Operation } from "./operations.ts";
import { Content, type Outcome } from "./results.ts";
import { within, type Call } from "./transaction.ts";

export type Target =
  | { tool: string }
  | { command: string }
  | { hook: number }
  | { prompt: string }
  | { when: string }
  | { provider: string }
  | { view: string }
  | { migrate: { from: number; collection: string } }
  | "start"
  | "stop"
  | "timer"
  | "settled"
  | "projection";

export interface CallContext extends Omit<Call, "state"> {
  readonly clockOffset: number;
}

/** A worker's configuration never changes, so a library checks it once. */
let checkedConfig: { value: unknown } | undefined;
/** The `ctx` of `start` comes back to life for the clean-ups, which have no other. */
const started: { lease?: Lease; cleanUps: (() => unknown)[] } = { cleanUps: [] };

export async function dispatch(target: Target, input: unknown, context: CallContext): Promise<Outcome> {
  const definition = known("extension", adopted);
  setClockOffset(context.clockOffset);
  const given = context.config ?? {};
  checkedConfig ??= { value: definition.config?.check ? await definition.config.check(given) : given };
  const call: Call = { ...context, config: checkedConfig.value, state: definition.state };
  if (target === "start") return start(definition, call);
  if (target === "stop") return stop();
  if (target === "timer" || target === "settled") {
    return { value: void within(call, (tx) => known(target, definition[target])(input, tx)) };
  }
  if (target === "projection") return project(known("projection", definition.projection), call);
  if ("tool" in target) return operate(named(definition.tools, target.tool), input, call);
  if ("command" in target) return operate(named(definition.commands, target.command), input, call);
  if ("hook" in target) return consult(known("such hook", definition.hooks[target.hook]), input, call);
  if ("provider" in target) return consult(named(definition.providers, target.provider), input, call);
  if ("prompt" in target) return { value: await named(definition.prompts, target.prompt).run(newContext(call)) };
  if ("view" in target) return { value: within(call, named(definition.views, target.view).run) };
  if ("when" in target) {
    return { value: Boolean(within(call, known("`when`", named(definition.tools, target.when).when))) };
  }
  const { from, collection } = target.migrate;
  return { value: migrate(known("state", definition.state), from, collection, input as unknown[]) };
}

async function operate(operation: Operation, given: unknown, call: Call): Promise<Outcome> {
  const input = operation.input?.check ? await operation.input.check(given) : given;
  const result = operation.transacts
    ? within(call, (tx) => operation.run(input, tx))
    : await operation.run(input, newContext(call));
  if (result instanceof Content) return result;
  return { value: operation.output?.check ? await operation.output.check(result) : result };
}

async function consult({ run }: Contribution, event: unknown, call: Call): Promise<Outcome> {
  return { value: withBase64(await run(withMessagesOnDemand(withBytes(event)), newContext(call))) };
}

function project({ shape, read, present }: NonNullable<Definition["projection"]>, call: Call): Outcome {
  const value = shape.checkNow(within(call, read));
  return { value: { value, presentation: present?.(value) ?? {} } };
}

async function start(definition: Definition, call: Call): Promise<Outcome> {
  started.lease = { job };
  for (const handler of definition.start) {
    const cleanUp = await handler(newContext(call, started.lease));
    if (typeof cleanUp === "function") started.cleanUps.unshift(() => cleanUp());
  }
  return { value: null };
}

async function stop(): Promise<Outcome> {
  if (started.lease) started.lease.job = job;
  for (const cleanUp of started.cleanUps.splice(0)) await cleanUp();
  return { value: null };
}

function named<T extends { name: string }>(all: readonly T[], name: string): T {
  const found = all.find((one) => one.name === name);
  return known(JSON.stringify(name), found);
}

/** The host goes by the contract, which an earlier load gave. Code can register something else each time. */
function known<T>(what: string, value: T | undefined): T {
  if (value === undefined) throw new Error(`the code registers no ${what}`);
  return value;
}
