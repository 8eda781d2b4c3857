// The model's way back to what was stored.

import { refuse, s } from "tenon";
import { search, slice } from "./excerpts.ts";
import type { Keeper, KeeperSnapshot } from "./schema.ts";
import { forget, load } from "./store.ts";
import { linesOf } from "./text.ts";

export const Id = s.string({ description: "The stored output's id.", pattern: "^[0-9a-f]{12}$" });
const MOST_MATCHES = 40;

export function addTools(keeper: Keeper): void {
  keeper.tool("search_output", {
    description: "Finds the lines of a stored output that hold a text, in either case, as line:column:text.",
    effect: "read",
    when: hasOutputs,
    input: s.object({ id: Id, text: s.string({ description: "Plain text.", minLength: 1, maxLength: 150 }) }),
    run({ id, text }, ctx) {
      // A model's own regular expression could backtrack until the deadline.
      const literal = new RegExp(text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"), "i");
      const output = ctx.read((db) => load(db, id));
      return search(output, literal, MOST_MATCHES).join("\n") || "No line holds that.";
    },
  });

  keeper.tool("slice_output", {
    description: "Gives some lines of a stored output, exactly as they were.",
    effect: "read",
    when: hasOutputs,
    input: s.object({
      id: Id,
      line: s.integer({ description: "The first line to give, from 1.", minimum: 1, default: 1 }),
      column: s.integer({ description: "Where in that line to start, from 1.", minimum: 1, default: 1 }),
      count: s.integer({ description: "The most lines to give.", minimum: 1, default: 100 }),
    }),
    run({ id, line, column, count }, ctx) {
      const lines = linesOf(ctx.read((db) => load(db, id)));
      if (line > lines.length) refuse("invalid", `The output ends at line ${lines.length}.`);
      return slice(lines, line, column, count);
    },
  });

  keeper.tool("forget_output", {
    description: "Deletes a stored output that is of no more use.",
    when: hasOutputs,
    input: s.object({ id: Id }),
    run({ id }, ctx) {
      ctx.update((tx) => forget(tx, id));
      return `Output ${id} is forgotten.`;
    },
  });
}

/** Until then the tools would only take up context. */
function hasOutputs(db: KeeperSnapshot): boolean {
  return db.state.outputs.count({ index: db.session }) > 0;
}
