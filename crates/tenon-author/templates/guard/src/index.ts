import { defineExtension } from "tenon";

const extension = defineExtension();

// Giving nothing is no objection. If this throws or hangs, the call is denied.
extension.on("policy", { kinds: ["write"] }, (call) => {
  if (call.content?.includes("PRIVATE KEY-----")) return { deny: "That would put a private key into a file." };
  return undefined;
});

export default extension;
