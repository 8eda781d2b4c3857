// Gives each scripted call some Markdown before it, and has the chat follow a projection.

import { defineExtension, s } from "tenon";

const extension = defineExtension();

extension.tool("look", {
  description: "Gives a few lines.",
  effect: "read",
  input: s.object({ step: s.integer() }),
  run: ({ step }) => `a line of step ${step}\n`.repeat(8),
});

extension.on("response", ({ step, toolCalls = [] }) => ({
  reply: { text: `## Step ${step}\n\nI will **look** again, at:\n\n- the \`first\` part\n- the second`, toolCalls },
}));

extension.projection({
  schema: s.integer(),
  read: () => 0,
  present: () => ({ chips: [{ text: "presented" }], rows: [{ id: "row", title: "A row" }] }),
});

export default extension;
