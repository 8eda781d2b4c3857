// The smallest useful tool. `../peer/echo-server.js` is the same one on the official MCP SDK.
import { defineExtension, s } from "tenon";

const extension = defineExtension();

extension.tool("echo", {
  description: "Gives its text back.",
  effect: "read",
  input: s.object({ text: s.string({ description: "Any text." }) }),
  run: ({ text }) => text,
});

export default extension;
