import { collection, defineExtension, refuse, s } from "tenon";

const Cue = s.string({ description: "Words that a prompt has to hold.", pattern: "\\S", maxLength: 100 });
const Reply = s.string({ description: "What the model then says, in Markdown.", pattern: "\\S", maxLength: 2000 });
const MOST_LINES = 100;

const rehearsal = defineExtension({
  state: { collections: { lines: collection(s.object({ cue: Cue, reply: Reply }), { key: (line) => line.cue }) } },
});

rehearsal.flag("fallback", {
  description: "What the stand-in model says to a prompt that holds no cue.",
  default: "I have no line for that. `/teach` gives me one.",
});

rehearsal.provider("rehearsal", {
  models: ["understudy"],
  complete({ messages }, ctx) {
    const prompt = messages.at(-1)?.text.toLowerCase() ?? "";
    const lines = ctx.read((db) => db.state.lines.page({ limit: MOST_LINES }));
    const [longest] = lines.filter(({ cue }) => prompt.includes(cue)).toSorted((a, b) => b.cue.length - a.cue.length);
    return { text: longest?.reply ?? String(ctx.flags.fallback) };
  },
});

rehearsal.command("teach", {
  description: "Gives the stand-in model a reply for a cue.",
  scope: "space",
  input: s.object({ cue: Cue, reply: Reply }),
  transact({ cue, reply }, tx) {
    tx.state.lines.put({ cue: cue.toLowerCase(), reply });
    if (tx.state.lines.count() > MOST_LINES) refuse("rejected", `It knows ${MOST_LINES} lines. Forget one first.`);
  },
});

rehearsal.command("forget", {
  description: "Takes a cue away.",
  scope: "space",
  input: s.object({ cue: Cue }),
  transact({ cue }, tx) {
    if (!tx.state.lines.delete(cue.toLowerCase())) refuse("not_found", `There is no line for "${cue}".`);
  },
});

rehearsal.command("lines", { description: "Shows what the stand-in model knows.", opens: "lines", run() {} });
rehearsal.shortcut("alt+l", "lines");

rehearsal.view("lines", ({ state, flags }) => ({
  title: "The understudy's lines",
  markdown: `The **longest** cue in a prompt wins. With none, it says:\n\n> ${flags.fallback}`,
  rows: state.lines.page({ limit: MOST_LINES }).map(({ cue, reply }) => ({
    id: cue,
    title: cue,
    detail: reply.slice(0, 200),
    actions: [{ label: "Forget", command: "forget", input: { cue } }],
  })),
}));

export default rehearsal;
