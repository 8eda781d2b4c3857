import { expect, memoryHost, test } from "tenon/test";

test("finds a text, and refuses input without one", async () => {
  const host = await memoryHost({ files: { "notes.txt": "first\nsecond\n" } });
  expect(host.contract.tools.map((tool) => tool.name)).toEqual(["find_text"]);

  const session = host.session();
  expect((await session.call("find_text", { text: "second" })).text).toBe("./notes.txt:2:second\n");
  expect(await session.call("find_text", { text: "third" })).toMatchObject({ text: "", isError: false });
  expect((await session.call("find_text", {})).isError).toBe(true);
});
