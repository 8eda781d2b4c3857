// One collection, and each way to reach it, as a tool.
import { collection, defineExtension, s } from "tenon";

const Row = s.object({ id: s.integer(), text: s.string() });
const extension = defineExtension({ state: { collections: { rows: collection(Row, { key: (row) => row.id }) } } });

extension.command("put", {
  description: "Writes rows in one transaction, and says how many.",
  tool: "put",
  input: s.object({ rows: s.array(Row) }),
  transact({ rows }, tx) {
    for (const row of rows) tx.state.rows.put(row);
    return rows.length;
  },
});

extension.tool("get", {
  description: "Reads rows by key.",
  effect: "read",
  input: s.object({ ids: s.array(s.integer()) }),
  run: ({ ids }, ctx) => ctx.read((db) => ids.map((id) => db.state.rows.get(id))),
});

extension.tool("page", {
  description: "Reads the rows that follow a key.",
  effect: "read",
  input: s.object({ after: s.integer(), limit: s.integer() }),
  run: (query, ctx) => ctx.read((db) => db.state.rows.page(query)),
});

export default extension;
