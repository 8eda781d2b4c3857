import { defineExtension, s } from "tenon";

const extension = defineExtension();

extension.tool("count_words", {
  description: "Counts the words in a text.",
  effect: "read",
  input: s.object({ text: s.string({ description: "The text to count." }) }),
  output: s.object({ words: s.integer() }),
  run({ text }) {
    return { words: text.match(/\S+/g)?.length ?? 0 };
  },
});

export default extension;
