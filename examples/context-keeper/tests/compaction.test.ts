import { expect, memoryHost, test } from "tenon/test";
import { ask } from "./support.ts";

const messages = [{ role: "user", text: "Use port 8431." }];

test("what a full context loses can still be searched", async () => {
  const host = await memoryHost({ contextTokens: 2000, script: ["Noted.", "The user chose a port.", "Going on."] });
  const session = host.session();
  await ask(session, `Use port 8431.\n${"And more. ".repeat(700)}`);
  expect(await ask(session, "Go on.")).toBe("Going on.");
  const [{ id }] = (await session.projection()).value;
  expect((await session.call("search_output", { id, text: "port" })).text).toBe("1:11:user: Use port 8431.");
});

test("the summary says where the conversation is stored", async () => {
  const session = (await memoryHost({ script: ["The user chose a port."] })).session();
  const { summary } = await session.hook("compaction", { messages });
  const [{ id }] = (await session.projection()).value;
  expect(summary).toContain("The user chose a port.");
  expect(summary).toContain(`- ${id}: the conversation before a summary`);
});

test("leaves the summary to the host if it cannot ask the model", async () => {
  const session = (await memoryHost({ script: ["Unused."], deny: ["model"] })).session();
  expect(await session.hook("compaction", { messages })).toBeUndefined();
});

test("stores the start and end of a conversation that is too long to keep whole", async () => {
  const session = (await memoryHost({ script: ["A long talk."] })).session();
  const filler = Array.from({ length: 400 }, () => ({ role: "assistant", text: "More. ".repeat(1500) }));
  await session.hook("compaction", { messages: [...messages, ...filler, ...messages] });
  const [{ id }] = (await session.projection()).value;
  expect((await session.call("search_output", { id, text: "8431" })).text.split("\n")).toHaveLength(2);
});
