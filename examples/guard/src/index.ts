import { defineExtension, s } from "tenon";
import { findWithin } from "./paths.ts";
import { PLACEHOLDER, redact } from "./secrets.ts";

// A glob, `~` or `..` would match nothing, so the schema refuses it: a guard must not protect less than it seems to.
const Path = s.string({ pattern: "^[^~*?][^*?]*$", not: { pattern: "(^|/)\\.\\.(/|$)" } });

const guard = defineExtension({
  config: s.object({
    hidden: s.array(Path, { description: "Files and folders that tools may not read or write.", default: [] }),
    readOnly: s.array(Path, { description: "Files and folders that tools may not write.", default: [] }),
  }),
});

// A rule cannot read the config, so a project's own paths take a hook. If it throws or hangs, the call is denied.
guard.on("policy", { kinds: ["read", "write"] }, ({ kind, paths = [], content }, { config, workspace }) => {
  const hidden = findWithin(paths, config.hidden, workspace);
  if (hidden) return { deny: `${hidden} is hidden from the agent in this project.` };
  if (kind === "read") return undefined;

  const readOnly = findWithin(paths, config.readOnly, workspace);
  if (readOnly) return { deny: `${readOnly} is read-only in this project.` };
  // A model that writes back a file as it was shown would destroy the secret in it.
  if (content?.includes(PLACEHOLDER)) return { deny: `${PLACEHOLDER} stands for a secret. Edit the text around it.` };
  return undefined;
});

// Without `failClosed` a hook that fails is skipped, and the secret would go to the model.
guard.on("tool_result", { failClosed: true }, ({ result }) => {
  const text = redact(result.text);
  // New text replaces the whole result, with its value and images, so a clean result is left alone.
  return text === result.text ? undefined : { text };
});

export default guard;
