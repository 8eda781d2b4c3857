// The module `tenon/test`.

export { test } from "./cases.ts";
export { expect } from "./expect.ts";
export { memoryHost } from "./host.ts";
