// `db` and `tx`: views of the state that last as long as one synchronous body. Each step waits for the host.

import type * as sdk from "tenon";
import { finite, mistake, optional, options, text, whole } from "./arguments.ts";
import { keyOrNone, type Collection, type State } from "./collections.ts";
import * as native from "./native.js";


export type Transaction = sdk.Transaction<unknown, sdk.Collections>;

/** The protocol's `CallContext`, with the state that the extension declares. */
export interface Call {
  readonly session: string | null;
  readonly runId: string | null;
  readonly workspace: string;
  readonly config: unknown;
  readonly flags: sdk.Call["flags"];
  readonly state: State | undefined;
}

type Ask = <T>(request: object) => native.Reply<T>;

/** Stands for the body that is running, if one is. */
let open: object | undefined;

/** What every handler is told of its call. */
export function basics<Rest extends object>(call: Call, rest: Rest): Rest & sdk.Call<unknown> {
  const { session, runId, workspace, config, flags } = call;
  const known = Object.assign(rest, { workspace, config, flags }, runId === null ? {} : { runId });
  if (session !== null) return Object.assign(known, { session });
  const get = (): never => {
    throw mistake("this call belongs to no session", "keep the session in a row, a payload or the input");
  };
  return Object.defineProperty(known, "session", { get }) as Rest & sdk.Call<unknown>;
}

/** Runs a body in the snapshot or transaction that the host has opened for this job. */
export function within<T>(call: Call, body: (tx: Transaction) => T): T {
  const own = {};
  const ask: Ask = (request) => {
    if (open === own) return native.ask("what is given to the state", { state: request });
    throw mistake("this transaction has ended", "do all of its work inside its body, with no `await`");
  };
  open = own;
  try {
    const result = body(transaction(call, ask));
    if (typeof (result as PromiseLike<unknown> | undefined)?.then !== "function") return result;
    // What it does later will fail, and this is the one message that says why.
    Promise.resolve(result).catch(() => {});
    const help = "take `async` off its body; do I/O before or after it, or hand that to tx.defer";
    throw mistake("a transaction is synchronous, and this one returned a promise, so nothing was stored", help);
  } finally {
    open = undefined;
  }
}

/** `ctx.read` and `ctx.update`. */
export function enter<T>(call: Call, write: boolean, body: (tx: Transaction) => T): T {
  if (open) throw mistake("a transaction cannot start inside another", "use the one that is open");
  const ask = (request: object): unknown => native.ask("the request", { state: request });
  ask({ begin: { write } });
  let commit = false;
  try {
    const result = within(call, body);
    commit = true;
    return result;
  } finally {
    ask({ end: { commit } });
  }
}

/** It serves as a snapshot too: there the host refuses every write. */
function transaction(call: Call, ask: Ask): Transaction {
  const state: Record<string, sdk.Rows<unknown>> = Object.create(null);
  for (const [name, collection] of call.state?.collections ?? []) state[name] = rows(name, collection, ask);
  const timers: Transaction["timers"] = {
    set(key, given) {
      const { at, payload } = options("timers.set", given, ["at", "payload"]);
      const timer = { key: text("a timer's key", key), at: finite("`at`, in milliseconds since 1970,", at), payload };
      ask({ setTimer: timer });
    },
    cancel: (key) => ask<boolean>({ cancelTimer: { key: text("a timer's key", key) } }).value,
  };
  const attention: Transaction["attention"] = {
    set(session, id, given) {
      const { summary, kind, expiresAt } = options("attention.set", given, ["summary", "kind", "expiresAt"]);
      const item = {
        summary: text("the summary", summary),
        kind: optional("`kind`", kind, text),
        expiresAt: optional("`expiresAt`", expiresAt, finite),
      };
      ask({ setAttention: { ...place(session, id), ...item } });
    },
    clear: (session, id) => ask<boolean>({ clearAttention: place(session, id) }).value,
  };
  return basics(call, {
    state,
    timers,
    attention,
    defer: (name: unknown, input: unknown = {}) => void ask({ defer: { command: text("a command", name), input } }),
    send(session: unknown, prompt: unknown, given: unknown): void {
      const { requestId, onlyIfIdle } = options("send", given, ["requestId", "onlyIfIdle"]);
      const to = { session: text("the session to send to", session), requestId: text("`requestId`", requestId) };
      ask({ send: { ...to, text: text("the prompt to send", prompt), onlyIfIdle: Boolean(onlyIfIdle) } });
    },
    observe: (session: unknown) => void ask({ observe: { session: text("the session to observe", session) } }),
  });
}

function rows(name: string, collection: Collection<unknown>, ask: Ask): sdk.Rows<unknown> {
  return {
    get: (key) => parse(ask({ get: { collection: name, key: key ?? null } })),
    page: (query) => parse(ask({ page: select(name, "page", query) })) as unknown[],
    count: (query) => ask<number>({ count: select(name, "count", query) }).value,
    put: (row) => void ask({ put: { collection: name, entry: collection.entry(row) } }),
    delete: (key) => ask<boolean>({ delete: { collection: name, key: key ?? null } }).value,
  };
}

/** The protocol's `Selection`. */
function select(collection: string, method: "page" | "count", query: unknown): object {
  const paging = method === "page" ? (["after", "limit", "reverse"] as const) : [];
  const { index, prefix, after, limit, reverse } = options(method, query, ["index", "prefix", ...paging]);
  const keys = { index: keyOrNone(index), prefix: keyOrNone(prefix), after: keyOrNone(after) };
  return { collection, ...keys, limit: optional("`limit`", limit, whole), reverse: Boolean(reverse) };
}

function place(session: unknown, id: unknown): object {
  return { session: text("the session of an attention item", session), id: text("an attention item's id", id) };
}

function parse({ blobs: [json] }: native.Reply<unknown>): unknown {
  return json && JSON.parse(native.decodeUtf8(json));
}
