// The module `tenon/test`.

export { test } from "./cases.ts";
export { expect } from "./expect.ts";
export { callTool, echoSystemPrompt, echoToolResult, memoryHost } from "./host.ts";
