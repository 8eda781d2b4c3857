// An extension: what it registers while it loads, and the contract that comes of that.

import type * as sdk from "tenon";
import { callable, describe, mistake, oneOf, optional, options, type Callable } from "./arguments.ts";
import { defineState, describeState, type State } from "./collections.ts";
import { defineHook, defineProvider, defineSection, RUN_HOOKS, type Contribution } from "./hooks.ts";
import * as native from "./native.js";
import { defineCommand, defineTool, type Command, type Tool } from "./operations.ts";
import { shapeOf, type Shape } from "./schema.ts";
import { defineFlag, defineShortcut, defineView } from "./ui.ts";

export interface Definition {
  readonly config: Shape | undefined;
  readonly state: State | undefined;
  readonly tools: Tool[];
  readonly commands: Command[];
  readonly start: Callable[];
  readonly hooks: Contribution[];
  readonly prompts: Contribution[];
  readonly providers: Contribution[];
  readonly views: Contribution[];
  readonly shortcuts: object[];
  readonly flags: object[];
  timer?: Callable;
  settled?: Callable;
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
    hooks: [],
    prompts: [],
    providers: [],
    views: [],
    shortcuts: [],
    flags: [],
  };
  const register = (what: string): Definition => {
    if (definition !== adopted) return definition;
    throw mistake(`${what} cannot be registered once the extension has loaded`, "register it at a module's top level");
  };
  const extension: sdk.Extension<Config, Collections> = {
    tool: (name, tool) => void register("a tool").tools.push(defineTool(name, tool)),
    command: (name, command) => void register("a command").commands.push(defineCommand(name, command)),
    projection: (projection) => addProjection(register("a projection"), projection),
    prompt: (name, section) => void register("a prompt section").prompts.push(defineSection(name, section)),
    provider: (name, provider) => void register("a provider").providers.push(defineProvider(name, provider)),
    view: (name, draw) => void register("a view").views.push(defineView(name, draw)),
    shortcut: (keys, command) => void register("a shortcut").shortcuts.push(defineShortcut(keys, command)),
    flag: (name, flag) => void register("a flag").flags.push(defineFlag(name, flag)),
    on: (hook: unknown, ...rest: unknown[]) => addHandler(register("a hook"), hook, rest),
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

function contractOf(definition: Definition): object {
  const { config, state, tools, commands, start, timer, settled, projection } = definition;
  return {
    tools: [...tools.map((tool) => tool.contract), ...commands.flatMap((command) => command.asTool ?? [])],
    commands: commands.map((command) => command.contract),
    config: config?.json,
    state: state && describeState(state),
    projection: projection?.shape.json,
    start: start.length > 0,
    timer: timer !== undefined,
    settled: settled !== undefined,
    hooks: definition.hooks.map((hook) => hook.contract),
    prompts: definition.prompts.map((section) => section.contract),
    providers: definition.providers.map((provider) => provider.contract),
    views: definition.views.map((view) => view.contract),
    shortcuts: definition.shortcuts,
    flags: definition.flags,
    conditionalTools: tools.filter((tool) => tool.when).map((tool) => tool.name),
    fileTools: tools.filter((tool) => tool.files).map((tool) => tool.name),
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

/** `rest` is the handler, perhaps after a match. */
function addHandler(definition: Definition, givenHook: unknown, rest: unknown[]): void {
  const name = oneOf("the name of a hook", givenHook, ["start", "timer", "settled", ...RUN_HOOKS]);
  const hook = rest.length > 1 ? defineHook(name, rest[0], rest[1]) : defineHook(name, undefined, rest[0]);
  if (name === "start") definition.start.push(hook.run);
  else if (name !== "timer" && name !== "settled") definition.hooks.push(hook);
  else if (definition[name]) throw mistake(`an extension has one \`${name}\` handler`, "call both from one");
  else definition[name] = hook.run;
}
