// An ordinary MCP server on stdio, which knows nothing of Tenon.

import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";

const tool = {
  name: "list-headings",
  description: "Lists the headings of a Markdown file, each with its line number.",
  inputSchema: {
    type: "object",
    properties: { path: { type: "string", description: "The file's path, such as docs/plan.md." } },
    required: ["path"],
  },
  annotations: { readOnlyHint: true },
};

async function listHeadings({ path }) {
  try {
    const lines = (await readFile(path, "utf8")).split(/\r?\n/);
    const headings = lines.flatMap((line, index) => (/^#+ /.test(line) ? [`${index + 1}: ${line}`] : []));
    return { content: [{ type: "text", text: headings.join("\n") }] };
  } catch (error) {
    return { content: [{ type: "text", text: error.message }], isError: true };
  }
}

const methods = {
  initialize: () => ({
    protocolVersion: "2025-11-25",
    capabilities: { tools: {} },
    serverInfo: { name: "outline", version: "1.0.0" },
  }),
  "tools/list": () => ({ tools: [tool] }),
  "tools/call": (params) => listHeadings(params.arguments),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const answer = Object.hasOwn(methods, method)
    ? { result: await methods[method](params) }
    : { error: { code: -32601, message: `There is no method ${method}.` } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
