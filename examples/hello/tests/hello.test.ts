import { expect, memoryHost, test } from "tenon/test";

test("greets by name, or else the world", async () => {
  const session = (await memoryHost()).session();
  expect((await session.call("hello", { name: "Tenon" })).text).toBe("Hello, Tenon!");
  expect((await session.call("hello")).text).toBe("Hello, world!");
  expect((await session.call("hello", { name: 7 })).isError).toBe(true);
});
