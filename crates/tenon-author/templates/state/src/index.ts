import { collection, defineExtension, refuse, s } from "tenon";

const Note = s.object({ session: s.string(), topic: s.string(), text: s.string() });

const extension = defineExtension({
  state: {
    // When the rows or their keys change, raise `version` and add a migration under `migrations`.
    version: 1,
    collections: {
      notes: collection(Note, { key: (note) => [note.session, note.topic], index: (note) => note.session }),
    },
  },
});

extension.command("keep", {
  description: "Writes down what was learned about a topic, and says how many notes there are.",
  tool: "keep_note",
  input: s.object({
    topic: s.string({ description: "What the note is about. It replaces an earlier one on that.", maxLength: 80 }),
    text: s.string({ description: "What to remember." }),
  }),
  // All of this is stored, or none of it, however many processes run it at once.
  transact({ topic, text }, tx) {
    if (!text.trim()) refuse("invalid", "The note is empty.");
    tx.state.notes.put({ session: tx.session, topic, text });
    return { kept: tx.state.notes.count({ index: tx.session }) };
  },
});

extension.projection({
  schema: s.array(s.string()),
  read: (db) => db.state.notes.page({ index: db.session }).map((note) => note.topic),
  present: (topics) => ({ chips: [{ text: `Notes: ${topics.length}` }] }),
});

export default extension;
