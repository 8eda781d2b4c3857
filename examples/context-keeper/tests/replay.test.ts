import { callTool, expect, memoryHost, test } from "tenon/test";
import { ask, log } from "./support.ts";

const MINUTE = 60_000;

test("gives the same request the same answer, until that expires", async () => {
  const host = await memoryHost({ script: ["First.", "Second.", "Third."] });
  expect(await ask(host.session("a"), "Name it.")).toBe("First.");
  await host.advance(59 * MINUTE);
  expect(await ask(host.session("b"), "Name it.")).toBe("First.");
  // The same words later in a conversation are another request.
  expect(await ask(host.session("b"), "Name it.")).toBe("Second.");
  await host.advance(MINUTE);
  expect(await ask(host.session("c"), "Name it.")).toBe("Third.");
});

test("asks the model every time when it is switched off", async () => {
  const host = await memoryHost({ script: ["First.", "Second."], config: { replayMinutes: 0 } });
  await ask(host.session("a"), "Name it.");
  expect(await ask(host.session("b"), "Name it.")).toBe("Second.");
});

test("never replays a call, and notices a change that the digest does not show", async () => {
  const read = callTool("read_file", { path: "build.log" });
  const host = await memoryHost({ files: { "build.log": log("old") }, script: [read, "Old.", read, read, "New."] });
  expect(await ask(host.session("a"), "Read the log.")).toBe("Old.");
  expect(await ask(host.session("b"), "Read the log.")).toBe("Old.");
  await host.session().call("write_file", { path: "build.log", content: log("new") });
  expect(await ask(host.session("c"), "Read the log.")).toBe("New.");
});
