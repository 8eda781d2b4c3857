import { expect, memoryHost, test } from "tenon/test";

test("counts words, and refuses input without a text", async () => {
  const host = await memoryHost();
  expect(host.contract.tools.map((tool) => tool.name)).toEqual(["count_words"]);
  expect(host.contract.capabilities).toEqual(["tools"]);

  const session = host.session();
  expect((await session.call("count_words", { text: "one two  three" })).value).toEqual({ words: 3 });
  expect((await session.call("count_words", {})).isError).toBe(true);
});
