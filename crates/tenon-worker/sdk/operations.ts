// Tools and commands as an author registers them: checked, and split into their contract and their code.

import { callable, milliseconds, mistake, oneOf, optional, options, text, texts } from "./arguments.ts";
import type { Callable } from "./arguments.ts";
import { KINDS } from "./hooks.ts";
import * as native from "./native.js";
import { shapeOf, type Shape } from "./schema.ts";

export interface Operation {
  readonly name: string;
  readonly contract: object;
  readonly input: Shape | undefined;
  readonly output: Shape | undefined;
  /** Whether `run` is a transaction's body. */
  readonly transacts: boolean;
  run(input: unknown, context: unknown): unknown;
}

export interface Tool extends Operation {
  readonly when: Callable | undefined;
  readonly files: boolean;
}

export interface Command extends Operation {
  /** The contract of the tool that it is offered as. */
  readonly asTool: object | undefined;
}

const SHARED = ["description", "input", "output", "run"] as const;
const NO_INPUT = { type: "object", properties: {}, additionalProperties: false };

export function defineTool(givenName: unknown, given: unknown): Tool {
  const name = text("the name of a tool", givenName);
  const owner = `the tool ${JSON.stringify(name)}`;
  const tool = options(owner, given, [...SHARED, "effect", "aliases", "timeoutMs", "acts", "when", "files"]);
  const { described, ...shapes } = signature(owner, tool);
  const contract = {
    name,
    ...described,
    effect: oneOf(`the effect of ${owner}`, tool.effect ?? "write", ["read", "write"]),
    aliases: optional(`the aliases of ${owner}`, tool.aliases, texts) ?? [],
    timeoutMs: optional(`timeoutMs of ${owner}`, tool.timeoutMs, milliseconds),
    acts: optional(`\`acts\` of ${owner}`, tool.acts, acts),
  };
  const run = callable(`\`run\` of ${owner}`, tool.run).bind(given);
  const when = optional(`\`when\` of ${owner}`, tool.when, callable)?.bind(given);
  return { name, contract, ...shapes, transacts: false, run, when, files: Boolean(tool.files) };
}

export function defineCommand(givenName: unknown, given: unknown): Command {
  const name = text("the name of a command", givenName);
  const owner = `the command ${JSON.stringify(name)}`;
  const command = options(owner, given, [...SHARED, "transact", "scope", "tool", "opens"]);
  const transacts = command.transact !== undefined;
  if (transacts === (command.run !== undefined)) {
    throw mistake(`${owner} needs either \`transact\` or \`run\``, "`transact` changes state at once; `run` can do I/O");
  }
  const run = callable(`the body of ${owner}`, command.transact ?? command.run).bind(given);
  const { described, ...shapes } = signature(owner, command);
  const tool = optional(`\`tool\` of ${owner}`, command.tool, text);
  const opens = optional(`\`opens\` of ${owner}`, command.opens, text);
  const scope = oneOf(`the scope of ${owner}`, command.scope ?? "session", ["session", "space"]);
  const asTool = tool === undefined ? undefined : { name: tool, ...described, effect: "write", aliases: [] };
  return { name, contract: { name, ...described, scope, transacts, tool, opens }, ...shapes, transacts, run, asTool };
}

function acts(what: string, given: unknown): object {
  const { kind, ...fields } = options(what, given, ["kind", "command", "paths", "content", "url"]);
  const named = Object.entries(fields).map(([part, field]) => [part, optional(`${part} of ${what}`, field, text)]);
  return { kind: oneOf(`the kind of ${what}`, kind, KINDS), ...Object.fromEntries(named) };
}

function signature(
  owner: string,
  given: { description?: unknown; input?: unknown; output?: unknown },
): Pick<Operation, "input" | "output"> & { described: object } {
  const description = text(`the description of ${owner}`, given.description);
  const input = optional(`the input of ${owner}`, given.input, (what, schema) => shapeOf(what, schema, "input"));
  const output = optional(`the output of ${owner}`, given.output, (what, schema) => shapeOf(what, schema, "output"));
  const definedAt = native.locate(new Error());
  return { input, output, described: { description, input: input?.json ?? NO_INPUT, output: output?.json, definedAt } };
}
