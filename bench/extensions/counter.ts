// One row, which a command reads and writes, and a projection shows.
import { collection, defineExtension, s } from "tenon";

const Count = s.object({ name: s.string(), total: s.integer() });
const extension = defineExtension({ state: { collections: { counts: collection(Count, { key: (row) => row.name }) } } });

extension.command("add", {
  description: "Adds one, and gives the total.",
  transact(_, tx) {
    const total = (tx.state.counts.get("n")?.total ?? 0) + 1;
    tx.state.counts.put({ name: "n", total });
    return total;
  },
});

extension.projection({ schema: s.integer(), read: (db) => db.state.counts.get("n")?.total ?? 0 });

export default extension;
