import { callTool, echoToolResult, expect, memoryHost, test } from "tenon/test";
import { ask, idIn, log } from "./support.ts";

const files = { "build.log": log(), "b.log": log("b"), "c.log": log("c"), "short.log": "All is well.\n" };
const store = async (session, path = "build.log") => idIn((await session.call("read_file", { path })).text);
const review = (session, result, name = "report") => session.hook("tool_result", { call: { name, input: {} }, result });

test("the model gets a digest of a large result, and a small one as it is", async () => {
  const script = ["build.log", "short.log"].flatMap((path) => [callTool("read_file", { path }), echoToolResult()]);
  const session = (await memoryHost({ files, script })).session();
  const digest = await ask(session, "Why did the build fail?");
  expect(digest.length).toBeLessThan(2000);
  for (const part of ["1500 lines", "unit 1\n", "unit 1500\n", "700:1:error: cannot"]) expect(digest).toContain(part);
  expect(await ask(session, "And the other?")).toBe("All is well.\n");
});

test("leaves a skill, and a result with a value, whole", async () => {
  const session = (await memoryHost()).session();
  expect(await review(session, { text: log() }, "load_skill")).toBeUndefined();
  expect(await review(session, { text: JSON.stringify([log()]), value: [log()] })).toBeUndefined();
  expect((await review(session, { text: log() })).text).toContain("Stored as output");
});

test("searches and slices an output, after a restart", async () => {
  const host = await memoryHost({ files });
  const id = await store(host.session());
  await host.restart();
  const call = async (tool, input) => (await host.session().call(tool, { id, ...input })).text;
  expect(await call("search_output", { text: "LIBFOO (v1" })).toBe("700:20:error: cannot find libfoo (v1.2)");
  expect(await call("search_output", { text: ".*" })).toBe("No line holds that.");
  expect(await call("search_output", { text: "unit" })).toContain("[1459 more lines match.]");
  expect(await call("slice_output", { line: 1499 })).toBe("compiling unit 1499\ncompiling unit 1500");
  expect(await call("slice_output", { line: 1501 })).toContain("ends at line 1500");
});

test("gives back, slice by slice, a text that no row could hold", async () => {
  const session = (await memoryHost()).session();
  // Each control character takes six bytes as JSON, and the emoji lies across the end of the first chunk.
  const text = `${"\u0001".repeat(128 * 1024 - 1)}🙂\n${"\u0001".repeat(120 * 1024)}`;
  const id = idIn((await review(session, { text })).text);
  let restored = "";
  for (let place = { line: 1, column: 1 }; place; ) {
    const { text: slice } = await session.call("slice_output", { id, ...place });
    const [part, line, column] = slice.split(/\n\[Cut\. Go on at line (\d+), column (\d+)\.\]$/);
    restored += part;
    place = line && { line: Number(line), column: Number(column) };
  }
  expect(restored === text).toBe(true);
});

test("offers its tools only once something is stored", async () => {
  const id = await store((await memoryHost({ files })).session());
  const slice = [callTool("slice_output", { id, count: 1 }), echoToolResult()];
  const session = (await memoryHost({ files, script: [...slice, ...slice] })).session();
  expect(await ask(session, "Show the first line.")).toContain("unknown-tool");
  await store(session);
  expect(await ask(session, "Try again.")).toBe("compiling unit 1");
});

test("keeps an output from other sessions, and forgets it by tool or by action", async () => {
  const host = await memoryHost({ files });
  const session = host.session();
  const id = await store(session);
  for (const tool of ["slice_output", "forget_output"]) {
    expect((await host.session("other").call(tool, { id })).text).toContain("has no output");
    expect((await session.call(tool, { id })).isError).toBe(false);
  }
  expect((await session.call("slice_output", { id })).text).toContain("has no output");

  await store(session);
  const [{ title, actions }] = (await session.projection()).presentation.rows;
  expect(title).toBe("read_file build.log");
  await session.command(actions[0].command, actions[0].input);
  expect((await session.projection()).value).toEqual([]);
});

test("keeps a text once, and drops the oldest to make room", async () => {
  const session = (await memoryHost({ files, config: { mostOutputs: 2 } })).session();
  const ids = [];
  for (const path of ["build.log", "b.log", "build.log", "c.log"]) ids.push(await store(session, path));
  expect((await session.projection()).value.map((output) => output.id)).toEqual([ids[3], ids[0]]);
  expect((await session.call("slice_output", { id: ids[1] })).text).toContain("dropped to make room");
});
