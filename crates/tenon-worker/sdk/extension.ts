// An extension: what it registers while it loads, the contract that comes of that, and the calls of its tools.

import type * as sdk from "tenon";
import { describe, milliseconds, mistake, oneOf, optional, options, text, texts, wrong } from "./arguments.ts";
import { newContext, type CallContext } from "./context.ts";
import * as native from "./native.js";
import { Content, type Outcome } from "./results.ts";
import { shapeOf, type JsonSchema, type Shape } from "./schema.ts";

interface Definition {
  readonly config: Shape | undefined;
  readonly tools: Tool[];
}

interface Tool {
  readonly contract: ToolContract;
  readonly input: Shape | undefined;
  readonly output: Shape | undefined;
  run(input: unknown, context: sdk.Context<unknown>): unknown;
}

interface ToolContract {
  name: string;
  description: string;
  input: JsonSchema;
  output: JsonSchema | undefined;
  effect: "read" | "write";
  aliases: string[];
  timeoutMs: number | undefined;
  definedAt: native.Location | null;
}

const TOOL_OPTIONS = ["description", "input", "output", "effect", "aliases", "timeoutMs", "run"] as const;
const NO_INPUT = { type: "object", properties: {}, additionalProperties: false };

const definitions = new WeakMap<object, Definition>();
/** Where `defineExtension` was last called: the line to point at if its result is not exported. */
let lastDefined: Error | undefined;
/** The entry's default export, once the entry has loaded. */
let adopted: Definition | undefined;
/** A worker's configuration never changes, so a library checks it once. */
let checkedConfig: { value: unknown } | undefined;

export function defineExtension<Config>(given?: { config?: sdk.Schema<Config> }): sdk.Extension<Config> {
  const { config } = options("defineExtension", given, ["config"]);
  const definition: Definition = {
    config: optional("the config of defineExtension", config, (what, schema) => shapeOf(what, schema, "config")),
    tools: [],
  };
  const register = (what: string): Definition => {
    if (definition !== adopted) return definition;
    throw mistake(`${what} cannot be registered once the extension has loaded`, "register it at a module's top level");
  };
  const extension: sdk.Extension<Config> = {
    tool: (name, tool) => void register("a tool").tools.push(defineTool(name, tool)),
  };
  definitions.set(extension, definition);
  lastDefined = new Error();
  return extension;
}

/** Closes registration, and gives the contract. */
export function adopt(exported: unknown): object {
  adopted = definitions.get(exported as object);
  if (adopted) return { tools: adopted.tools.map((tool) => tool.contract), config: adopted.config?.json };
  const error = mistake(
    exported === undefined
      ? `${native.entryPath} has no default export`
      : `the default export of ${native.entryPath} must be an extension, but it is ${describe(exported)}`,
    "write `const extension = defineExtension();`, register on that, and end with `export default extension;`",
  );
  if (lastDefined) native.restack(error, lastDefined);
  throw error;
}

export async function callTool(name: string, given: unknown, call: CallContext): Promise<Outcome> {
  const tool = adopted?.tools.find((known) => known.contract.name === name);
  if (!tool) throw new Error(`the code registers no tool named ${JSON.stringify(name)}`);
  const config = call.config ?? {};
  if (adopted?.config?.check) checkedConfig ??= { value: await adopted.config.check(config) };
  const input = tool.input?.check ? await tool.input.check(given) : given;
  const result = await tool.run(input, newContext(call, checkedConfig ? checkedConfig.value : config));
  if (result instanceof Content) return result;
  return { value: tool.output?.check ? await tool.output.check(result) : result };
}

function defineTool(givenName: unknown, given: unknown): Tool {
  const name = text("the name of a tool", givenName);
  const owner = `the tool ${JSON.stringify(name)}`;
  const tool = options(owner, given, TOOL_OPTIONS);
  const description = text(`the description of ${owner}`, tool.description);
  if (typeof tool.run !== "function") throw wrong(`\`run\` of ${owner}`, "a function", tool.run);
  const input = optional(`the input of ${owner}`, tool.input, (what, schema) => shapeOf(what, schema, "input"));
  const output = optional(`the output of ${owner}`, tool.output, (what, schema) => shapeOf(what, schema, "output"));
  const contract: ToolContract = {
    name,
    description,
    input: input?.json ?? NO_INPUT,
    output: output?.json,
    effect: oneOf(`the effect of ${owner}`, tool.effect ?? "write", ["read", "write"]),
    aliases: optional(`the aliases of ${owner}`, tool.aliases, texts) ?? [],
    timeoutMs: optional(`timeoutMs of ${owner}`, tool.timeoutMs, milliseconds),
    definedAt: native.locate(new Error()),
  };
  return { contract, input, output, run: tool.run.bind(given) };
}
