// Collections: how an extension declares its state, and how a row becomes what the host stores.

import type * as sdk from "tenon";
import { callable, describe, mistake, oneOf, optional, options, record, whole } from "./arguments.ts";
import { shapeOf, type Shape } from "./schema.ts";

export interface State {
  readonly version: number;
  readonly scope: "space" | "user";
  readonly collections: ReadonlyMap<string, Collection<unknown>>;
  /** In the order of the versions that they lead to. */
  readonly migrations: readonly (readonly [version: number, steps: ReadonlyMap<string, Step>])[];
}

/** The protocol's `Entry`. */
interface Entry {
  key: unknown;
  index: unknown;
  row: unknown;
}

type Step = (row: unknown) => unknown;

export class Collection<Row> implements sdk.Collection<Row> {
  readonly shape: Shape;

  constructor(
    readonly schema: sdk.Schema<Row>,
    readonly key: (row: unknown) => unknown,
    readonly index: ((row: unknown) => unknown) | undefined,
  ) {
    this.shape = shapeOf("the rows of a collection", schema, "row");
  }

  entry(given: unknown): Entry {
    const row = withDefaults(this.shape.json as Defaults, this.shape.checkNow(given));
    // An undefined key would leave the message unreadable. As null, the host says what is wrong with it.
    return { row, key: this.key(row) ?? null, index: keyOrNone(this.index?.(row)) };
  }
}

export function collection<Row>(schema: sdk.Schema<Row>, given: unknown): sdk.Collection<Row> {
  const { key, index } = options("collection", given, ["key", "index"]);
  return new Collection(schema, callable("`key` of a collection", key), optional("`index`", index, callable));
}

/** The keywords that lead to a default. */
interface Defaults {
  readonly default?: unknown;
  readonly properties?: Record<string, Defaults>;
  readonly items?: Defaults;
}

/** `key` and `index` must see a row as it is stored. The given one is left as it is. */
function withDefaults({ properties, items }: Defaults, value: unknown): unknown {
  if (Array.isArray(value)) return items ? value.map((item) => withDefaults(items, item)) : value;
  if (!properties || typeof value !== "object" || value === null) return value;
  let filled = value as Record<string, unknown>;
  for (const [name, schema] of Object.entries(properties)) {
    const given = Object.hasOwn(filled, name) ? filled[name] : undefined;
    const field = withDefaults(schema, given === undefined ? schema.default : given);
    if (field !== given) filled = { ...filled, [name]: field };
  }
  return filled;
}

/** Where a key may be left out, JSON would turn NaN into just that. */
export function keyOrNone(key: unknown): unknown {
  if (typeof key !== "number" || Number.isFinite(key)) return key;
  throw mistake(`a key cannot hold ${key}`, "use a string, a finite number, or a flat list of those");
}

export function defineState(what: string, given: unknown): State {
  const state = options(what, given, ["version", "scope", "collections", "migrations"]);
  const version = whole("the state's version", state.version ?? 1);
  const collections = Object.entries(record("the state's collections", state.collections)).map(([name, value]) => {
    if (value instanceof Collection) return [name, value] as const;
    throw mistake(`the collection \`${name}\` is ${describe(value)}`, "make it with collection(schema, { key })");
  });
  const migrations = Object.entries(record("the state's migrations", state.migrations ?? {})).map(([to, steps]) => {
    if (!/^\d+$/.test(to) || Number(to) < 2 || Number(to) > version) {
      const help = "a migration stands under the version that it leads to: from 2 up to `version`";
      throw mistake(`there is a migration to version ${to}, and the state's version is ${version}`, help);
    }
    const named = Object.entries(record(`the migrations to version ${to}`, steps));
    const checked = named.map(([name, step]) => [name, callable(`migration ${to}.${name}`, step)] as const);
    return [Number(to), new Map(checked)] as const;
  });
  const scope = oneOf("the state's scope", state.scope ?? "space", ["space", "user"]);
  return { version, scope, collections: new Map(collections), migrations };
}

/** The protocol's `StateShape`. */
export function describeState({ version, scope, collections }: State): object {
  const shapes = [...collections].map(([name, { shape, index }]) => [name, { row: shape.json, indexed: !!index }]);
  return { version, scope, collections: Object.fromEntries(shapes) };
}

/** Brings rows of version `from` to the present one. Every row is keyed anew, since `key` may have changed. */
export function migrate(state: State, from: number, name: string, stored: unknown[]): Entry[] {
  let rows = stored;
  for (const [version, steps] of state.migrations) {
    const step = version > from ? steps.get(name) : undefined;
    if (step) rows = rows.flatMap((row) => listed(step(row), `the migration of \`${name}\` to version ${version}`));
  }
  const target = state.collections.get(name);
  if (target) return rows.map((row) => target.entry(row));
  if (rows.length === 0) return [];
  const help = `declare it again, move its rows by export and import, or drop them with the step \`${name}: () => []\``;
  throw mistake(`the collection \`${name}\` has rows, and is not declared`, help);
}

function listed(rows: unknown, what: string): unknown[] {
  if (Array.isArray(rows)) return rows;
  throw mistake(`${what} gave ${describe(rows)}`, "give a list at once: [row] to keep a row, [] to drop it");
}
