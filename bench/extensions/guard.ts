// A guard in code. Its denial quotes the command, which shows that it ran.
import { defineExtension } from "tenon";

const extension = defineExtension();

extension.on("policy", { kinds: ["shell"] }, ({ command }) =>
  command?.includes("--force") ? { deny: `Refused: ${command}` } : undefined,
);

export default extension;
