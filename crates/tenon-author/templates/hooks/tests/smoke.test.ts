import { callTool, echoToolResult, expect, memoryHost, test } from "tenon/test";

test("has every hook, and leaves a run as it is", async () => {
  const host = await memoryHost({
    files: { "notes.txt": "Hello." },
    script: [callTool("read_file", { path: "notes.txt" }), echoToolResult()],
  });
  expect(host.contract.hooks).toHaveLength(16);

  const session = host.session();
  expect(await session.hook("user_prompt", { text: "Read the notes." })).toBeUndefined();
  await session.send("Read the notes.");
  expect(await session.settle()).toMatchObject({ outcome: "completed", toolCalls: 1, text: "Hello." });
});
