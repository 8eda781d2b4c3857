// Shows the user what is stored for a session, with a way to delete it.

import { s } from "tenon";
import { Output, type Keeper } from "./schema.ts";
import { forget, list } from "./store.ts";
import { Id } from "./tools.ts";

export function addPanel(keeper: Keeper): void {
  keeper.command("forget", {
    description: "Deletes a stored output.",
    input: s.object({ id: Id }),
    transact: ({ id }, tx) => forget(tx, id),
  });

  keeper.projection({
    schema: s.array(Output),
    read: list,
    present: (outputs) => ({
      chips: outputs.length === 0 ? [] : [{ text: `${outputs.length} stored`, tone: "muted" }],
      rows: outputs.map(({ id, source, lines }) => ({
        id,
        title: source,
        detail: `${lines} lines`,
        actions: [{ label: "Forget", command: "forget", input: { id } }],
      })),
    }),
  });
}
