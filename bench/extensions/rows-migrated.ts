// The next state version of `rows.ts`, which gives every row one more field.
import { collection, defineExtension, s } from "tenon";

const Row = s.object({ id: s.integer(), text: s.string(), length: s.integer() });
const extension = defineExtension({
  state: {
    version: 2,
    collections: { rows: collection(Row, { key: (row) => row.id }) },
    migrations: { 2: { rows: (row) => [{ ...row, length: row.text.length }] } },
  },
});

extension.command("last", {
  description: "Gives the last row.",
  transact: (_, tx) => tx.state.rows.page({ reverse: true, limit: 1 })[0],
});

export default extension;
