// Schemas: the builder `s`, and what Tenon needs of a library that implements Standard Schema.

import type * as sdk from "tenon";
import { describe, isRecord, mistake, optional, record, texts } from "./arguments.ts";
import { invalid, type Checked } from "./results.ts";

export type JsonSchema = Record<string, unknown>;

/** A schema of either kind, as it is used for one purpose. */
export interface Shape {
  readonly json: JsonSchema;
  /** Runs a library's own checks, and gives the value as it transforms it. The host checks all else. */
  readonly check?: (value: unknown) => Promise<unknown>;
  /** The same, where nothing can be awaited. */
  checkNow(value: unknown): unknown;
}

interface Standard {
  readonly vendor?: string;
  readonly jsonSchema?: Partial<Record<"input" | "output", (options: { target: string }) => JsonSchema>>;
  validate?(value: unknown): Verdict | Promise<Verdict>;
}

interface Verdict {
  readonly value?: unknown;
  readonly issues?: readonly Issue[];
}

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[];
}

class Built<T, IsOptional extends boolean = false> implements sdk.Schema<T> {
  readonly "~standard": sdk.Schema<T>["~standard"] = { version: 1 };

  constructor(
    readonly json: JsonSchema,
    readonly optional: IsOptional,
  ) {}
}

export const s: typeof sdk.s = {
  string: (keywords) => build("s.string", { type: "string" }, keywords),
  number: (keywords) => build("s.number", { type: "number" }, keywords),
  integer: (keywords) => build("s.integer", { type: "integer" }, keywords),
  boolean: (keywords) => build("s.boolean", { type: "boolean" }, keywords),
  enum: (values, keywords) =>
    build("s.enum", { type: "string", enum: texts("the values of s.enum", values) }, keywords),
  array: (item, keywords) =>
    build("s.array", { type: "array", items: part("the item of s.array", item).json }, keywords),
  object(fields, keywords) {
    const parts = Object.entries(record("the fields of s.object", fields)).map(
      ([name, field]) => [name, part(`the field \`${name}\` of s.object`, field)] as const,
    );
    const properties = Object.fromEntries(parts.map(([name, field]) => [name, field.json]));
    const required = parts.filter(([, field]) => !field.optional && field.json.default === undefined);
    const json = {
      type: "object",
      properties,
      ...(required.length > 0 && { required: required.map(([name]) => name) }),
    };
    return build("s.object", { ...json, additionalProperties: false }, keywords);
  },
  optional: (schema) => new Built(part("the argument of s.optional", schema).json, true),
  json: (jsonSchema) => build("s.json", {}, jsonSchema),
};

/** `what` names the place where the author gave the schema. */
export function shapeOf(what: string, schema: unknown, use: Checked): Shape {
  if (schema instanceof Built) return { json: schema.json, checkNow: (value) => value };
  const standard = standardOf(schema);
  if (!standard) throw notASchema(what, schema);
  const json = jsonSchemaOf(what, standard, use === "output" || use === "row" ? "output" : "input");
  const judge = (value: unknown): Verdict | Promise<Verdict> => standard.validate?.(value) ?? { value };
  const accept = (verdict: Verdict | Promise<Verdict>): unknown => {
    if (verdict instanceof Promise) throw mistake(`${what} cannot have asynchronous checks`, "make them synchronous");
    if (verdict.issues) throw invalid(use, Array.from(verdict.issues, explain));
    return verdict.value;
  };
  return { json, check: async (value) => accept(await judge(value)), checkNow: (value) => accept(judge(value)) };
}

function build<T>(builder: string, json: JsonSchema, keywords: unknown): Built<T> {
  const what = `the keywords of ${builder}`;
  if (standardOf(keywords)) throw mistake(`${what} must be plain JSON Schema keywords, but they are a schema`);
  return new Built({ ...json, ...optional(what, keywords, record) }, false);
}

function part(what: string, schema: unknown): Built<unknown, boolean> {
  if (schema instanceof Built) return schema;
  if (!standardOf(schema)) throw notASchema(what, schema);
  throw mistake(
    `${what} is a schema of another library, whose checks would not run inside one from \`s\``,
    "write the whole schema with that library, or all of it with `s`",
  );
}

function standardOf(schema: unknown): Standard | undefined {
  // Some libraries make their schemas functions.
  const standard: unknown = (schema as { "~standard"?: unknown } | null | undefined)?.["~standard"];
  return isRecord(standard) ? standard : undefined;
}

function notASchema(what: string, value: unknown): TypeError {
  let help = "build one with `s`, as in s.object({ name: s.string() }), or with Zod";
  if (typeof value === "function") help = "call the builder, as in s.string()";
  else if (isRecord(value) && Object.values(value).some(standardOf)) help = "wrap the fields in s.object(...)";
  else if (isRecord(value)) help = "wrap JSON Schema in s.json(...)";
  return mistake(`${what} must be a schema, but it is ${describe(value)}`, help);
}

function jsonSchemaOf(what: string, standard: Standard, side: "input" | "output"): JsonSchema {
  if (typeof standard.jsonSchema?.[side] !== "function") {
    throw mistake(
      `${what} cannot be shown to a model: this ${standard.vendor ?? "library's"} schema gives no JSON Schema`,
      standard.vendor === "zod"
        ? 'use Zod 4.2 or later; with zod/mini, wrap the schema in z.toJSONSchema(schema, { io: "input" })'
        : "use `s`, or a library that implements Standard JSON Schema",
    );
  }
  try {
    return standard.jsonSchema[side]({ target: "draft-2020-12" });
  } catch (error) {
    const cause = error instanceof Error ? error.message : String(error);
    throw mistake(`${what} cannot be written as JSON Schema: ${cause}`, "use only types that JSON has");
  }
}

function explain({ message, path = [] }: Issue): string {
  const keys = Array.from(path, (step) => String(typeof step === "object" ? step.key : step));
  return keys.length > 0 ? `${keys.join(".")}: ${message}` : String(message);
}
