// An extension: what it registers while it loads, and the contract that comes of that.

import type * as sdk from "tenon";
import { callable, describe, mistake, oneOf, optional, options, type Callable } from "./arguments.ts";
import { defineState, describeState, type State } from "./collections.ts";
import * as native from "./native.js";
import { defineCommand, defineTool, type Command, type Operation } from "./operations.ts";
import { shapeOf, type Shape } from "./schema.ts";

export interface Definition {
  readonly config: Shape | undefined;
  readonly state: State | undefined;
  readonly tools: Operation[];
  readonly commands: Command[];
  readonly start: Callable[];
  timer?: Callable;
  projection?: { readonly shape: Shape; readonly read: Callable; readonly present: Callable | undefined };
}

const definitions = new WeakMap<object, Definition>();
/** Where `defineExtension` was last called: the line to point at if its result is not exported. */
let lastDefined: Error | undefined;
/** The entry's default export, once the entry has loaded. */
export let adopted: Definition | undefined;

export function defineExtension<Config, Collections extends sdk.Collections>(
  given?: unknown,
): sdk.Extension<Config, Collections> {
  const { config, state } = options("defineExtension", given, ["config", "state"]);
  const definition: Definition = {
    config: optional("the config of defineExtension", config, (what, schema) => shapeOf(what, schema, "config")),
    state: optional("the state of defineExtension", state, defineState),
    tools: [],
    commands: [],
    start: [],
  };
  const register = (what: string): Definition => {
    if (definition !== adopted) return definition;
    throw mistake(`${what} cannot be registered once the extension has loaded`, "register it at a module's top level");
  };
  const extension: sdk.Extension<Config, Collections> = {
    tool: (name, tool) => void register("a tool").tools.push(defineTool(name, tool)),
    command: (name, command) => void register("a command").commands.push(defineCommand(name, command)),
    projection: (projection) => addProjection(register("a projection"), projection),
    on: (hook: unknown, handler: unknown) => addHandler(register("a hook"), hook, handler),
  };
  definitions.set(extension, definition);
  lastDefined = new Error();
  return extension;
}

/** Closes registration, and gives the contract. */
export function adopt(exported: unknown): object {
  adopted = definitions.get(exported as object);
  if (adopted) return contractOf(adopted);
  const error = mistake(
    exported === undefined
      ? `${native.entryPath} has no default export`
      : `the default export of ${native.entryPath} must be an extension, but it is ${describe(exported)}`,
    "write `const extension = defineExtension();`, register on that, and end with `export default extension;`",
  );
  if (lastDefined) native.restack(error, lastDefined);
  throw error;
}

function contractOf({ config, state, tools, commands, start, timer, projection }: Definition): object {
  return {
    tools: [...tools.map((tool) => tool.contract), ...commands.flatMap((command) => command.asTool ?? [])],
    commands: commands.map((command) => command.contract),
    config: config?.json,
    state: state && describeState(state),
    projection: projection?.shape.json,
    start: start.length > 0,
    timer: timer !== undefined,
  };
}

function addProjection(definition: Definition, given: unknown): void {
  if (definition.projection) throw mistake("an extension has one projection", "put both values into one object");
  const { schema, read, present } = options("projection", given, ["schema", "read", "present"]);
  definition.projection = {
    shape: shapeOf("the schema of the projection", schema, "output"),
    read: callable("`read` of the projection", read),
    present: optional("`present` of the projection", present, callable),
  };
}

function addHandler(definition: Definition, givenHook: unknown, given: unknown): void {
  const hook = oneOf("the name of a hook", givenHook, ["start", "timer"]);
  const handler = callable(`the handler of \`${hook}\``, given);
  if (hook === "start") definition.start.push(handler);
  else if (definition[hook]) throw mistake(`an extension has one \`${hook}\` handler`, "call both from one");
  else definition[hook] = handler;
}
