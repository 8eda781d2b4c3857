import { expect, memoryHost, test } from "tenon/test";

test("lists what it was taught, and a row's action forgets that", async () => {
  const session = (await memoryHost()).session();
  await session.command("teach", { cue: "Hello", reply: "Good evening." });
  const { rows } = await session.view("lines");
  expect(rows).toMatchObject([{ title: "hello", detail: "Good evening." }]);

  const [{ command, input }] = rows[0].actions;
  await session.command(command, input);
  expect((await session.view("lines")).rows).toEqual([]);
  await expect(session.command(command, input)).rejects.toThrow("There is no line");
});

test("takes its fallback from the flag", async () => {
  const usual = (await memoryHost()).session();
  expect((await usual.view("lines")).markdown).toContain("I have no line for that.");
  const flagged = (await memoryHost({ flags: { fallback: "Line, please!" } })).session();
  expect((await flagged.view("lines")).markdown).toContain("Line, please!");
});
