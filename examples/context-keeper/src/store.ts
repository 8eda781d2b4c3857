// Stores texts, each for one session. The bounds here keep rows, transactions and the state within Tenon's limits.

import { refuse } from "tenon";
import type { KeeperContext, KeeperSnapshot, KeeperTransaction, Output } from "./schema.ts";
import { cut, linesOf, sha256, shorten } from "./text.ts";

/** As JSON a character takes up to six bytes, and a row holds 1 MiB. */
const CHUNK_CHARACTERS = 128 * 1024;
/** More than any tool result has. Only a long conversation loses its middle. */
const MOST_CHARACTERS = 4 * CHUNK_CHARACTERS;
/** A transaction has a second, so after `mostOutputs` is lowered the excess goes a few at a time. */
const MOST_EVICTED = 8;

/** The id follows from the text, so the same text is kept once, and an id never comes to mean another. */
export async function keep(ctx: KeeperContext, source: string, whole: string): Promise<Output> {
  const text = shorten(whole, MOST_CHARACTERS);
  const id = (await sha256(text)).slice(0, 12);
  const lines = linesOf(text).length;
  return ctx.update((tx) => {
    const { session, state } = tx;
    const same = find(tx, id);
    if (same) drop(tx, same);
    makeRoom(tx);

    const [newest] = state.outputs.page({ reverse: true, limit: 1 });
    const output: Output = { order: (newest?.order ?? 0) + 1, session, id, source, lines };
    state.outputs.put(output);
    for (let place = 0; place < text.length; place += CHUNK_CHARACTERS) {
      state.chunks.put({ session, id, place, text: cut(text, place, place + CHUNK_CHARACTERS) });
    }
    return output;
  });
}

/** The session's outputs, newest first. One page holds them all, as `mostOutputs` is at most 200. */
export function list(db: KeeperSnapshot): Output[] {
  return db.state.outputs.page({ index: db.session, reverse: true, limit: 200 });
}

export function load(db: KeeperSnapshot, id: string): string {
  const chunks = db.state.chunks.page({ prefix: [db.session, id] });
  return chunks.length > 0 ? chunks.map((chunk) => chunk.text).join("") : refuseMissing(id);
}

export function forget(tx: KeeperTransaction, id: string): void {
  drop(tx, find(tx, id) ?? refuseMissing(id));
}

function find(db: KeeperSnapshot, id: string): Output | undefined {
  return list(db).find((output) => output.id === id);
}

function makeRoom(tx: KeeperTransaction): void {
  const excess = tx.state.outputs.count() + 1 - tx.config.mostOutputs;
  if (excess <= 0) return;
  for (const oldest of tx.state.outputs.page({ limit: Math.min(excess, MOST_EVICTED) })) drop(tx, oldest);
}

function drop(tx: KeeperTransaction, { order, session, id }: Output): void {
  tx.state.outputs.delete(order);
  for (const { place } of tx.state.chunks.page({ prefix: [session, id] })) tx.state.chunks.delete([session, id, place]);
  tx.observe(session);
}

function refuseMissing(id: string): never {
  refuse("not_found", `This session has no output ${id}. It may have been forgotten, or dropped to make room.`);
}
