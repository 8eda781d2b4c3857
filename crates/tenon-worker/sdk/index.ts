// The module `tenon`.

export { collection } from "./collections.ts";
export { defineExtension } from "./extension.ts";
export { content, refuse } from "./results.ts";
export { s } from "./schema.ts";
