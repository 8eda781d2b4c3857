// The module `tenon`.

export { defineExtension } from "./extension.ts";
export { content, refuse } from "./results.ts";
export { s } from "./schema.ts";
