import { expect, memoryHost, test } from "tenon/test";

test("keeps a note across a restart, and refuses an empty one", async () => {
  const host = await memoryHost();
  const session = host.session();
  expect(await session.command("keep", { topic: "build", text: "Use make." })).toEqual({ kept: 1 });
  await expect(session.command("keep", { topic: "tests", text: " " })).rejects.toThrow("The note is empty.");

  await host.restart();
  expect((await session.projection()).value).toEqual(["build"]);
  expect((await host.session("other").projection()).value).toEqual([]);
});
