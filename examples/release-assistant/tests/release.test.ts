import { callTool, echoSystemPrompt, echoToolResult, expect, memoryHost, test } from "tenon/test";

async function repository(script = []) {
  const host = await memoryHost({
    script,
    files: { "CHANGELOG.md": "# Changelog\n\n## 1.0.0\n\n- First release.\n", "src/search.ts": "export {};\n" },
    setup: [
      ["git", "init"],
      ["git", "add", "CHANGELOG.md"],
      ["git", "commit", "-m", "Release 1.0.0"],
      ["git", "tag", "v1.0.0"],
      ["git", "add", "src"],
      ["git", "commit", "-m", "Add search"],
    ],
  });
  return host.session();
}

test("lists the commits and the files since a tag", async () => {
  const session = await repository();
  expect((await session.call("list_commits", { range: "v1.0.0..HEAD" })).text).toMatch(/^\w+ [\d-]{10} Add search\n$/);
  expect((await session.call("list_commits")).text).toContain("Release 1.0.0");
  expect((await session.call("list_changes", { base: "v1.0.0" })).text).toBe("A\tsrc/search.ts\n");
});

test("gives the top of the changelog", async () => {
  const session = await repository();
  expect((await session.call("read_changelog", { lines: 3 })).text).toBe("# Changelog\n\n## 1.0.0\n");
});

test("reports an unknown revision, and lets no value become an option", async () => {
  const session = await repository();
  const unknown = await session.call("list_changes", { base: "v9" });
  expect(unknown.isError).toBe(true);
  expect(unknown.text).toContain("exit code 128");
  expect((await session.call("list_commits", { range: "--output=notes" })).text).toContain("as an option");
});

async function answer(script) {
  const session = await repository(script);
  await session.send("Prepare the next release.");
  return (await session.settle()).text;
}

test("the planner can read the history, and cannot write", async () => {
  const delegate = callTool("delegate", { specialist: "release-planner", task: "Plan the release after v1.0.0." });
  // The planner makes the call and answers with its result, which the agent then passes on.
  const plan = (call) => answer([delegate, call, echoToolResult(), echoToolResult()]);
  expect(await plan(callTool("list_commits", { range: "v1.0.0..HEAD" }))).toContain("Add search");
  expect(await plan(callTool("write_file", { path: "CHANGELOG.md", content: "" }))).toContain("unknown-tool");
});

test("the model is told of the skill, and gets its text only by loading it", async () => {
  const systemPrompt = await answer([echoSystemPrompt()]);
  expect(systemPrompt).toContain("- release-notes: ");
  expect(systemPrompt).not.toContain("Breaking changes");
  const load = callTool("load_skill", { name: "release-notes" });
  expect(await answer([load, echoToolResult()])).toContain("Breaking changes");
});
