// A hook with no opinion, and a tool that shows it ran. The driver numbers each copy's tool.
import { defineExtension } from "tenon";

const extension = defineExtension();
let steps = 0;

extension.on("pre_step", () => {
  steps += 1;
});

extension.tool("steps_seen_NUMBER", {
  description: "Says how many steps the hook has seen.",
  effect: "read",
  run: () => steps,
});

export default extension;
