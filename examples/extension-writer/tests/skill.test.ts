import { callTool, echoSystemPrompt, echoToolResult, expect, memoryHost, test, type Step } from "tenon/test";

async function answer(...script: Step[]): Promise<string> {
  const session = (await memoryHost({ script })).session();
  await session.send("Write an extension that counts words.");
  return (await session.settle()).text;
}

const load = (input = {}) => answer(callTool("load_skill", { name: "write-extension", ...input }), echoToolResult());

test("asks for nothing but a place in the prompt", async () => {
  expect((await memoryHost()).contract.capabilities).toEqual(["prompt"]);
});

test("the model is told of the skill, and gets its steps only by loading it", async () => {
  const systemPrompt = await answer(echoSystemPrompt());
  expect(systemPrompt).toContain("- write-extension: ");
  expect(systemPrompt).not.toContain("tenon init");
  expect(await load()).toMatch(/tenon init.*tenon check.*tenon test.*tenon verify/s);
});

test("the model can load each file that the skill links to", async () => {
  const files = [...(await load()).matchAll(/\]\((.+?)\)/g)].map((link) => link[1]);
  expect(files).toHaveLength(3);
  for (const file of files) expect(await load({ file })).toMatch(/^# /);
  expect(await load({ file: "references/missing.md" })).toMatch(/^error/);
});
