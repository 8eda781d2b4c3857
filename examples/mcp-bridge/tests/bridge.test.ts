import { expect, memoryHost, test } from "tenon/test";

const files = { "docs/plan.md": "# Plan\n\nFirst things first.\n\n## Risks\n", "private.md": "# Salaries\n" };

test("the server's tool gets a safe name, and its input is checked", async () => {
  const session = (await memoryHost({ files })).session();
  expect((await session.call("list_headings", { path: "docs/plan.md" })).text).toBe("1: # Plan\n5: ## Risks");
  expect((await session.call("list_headings", {})).text).toContain("invalid input");
});

test("the server cannot read outside its grant", async () => {
  const result = await (await memoryHost({ files })).session().call("list_headings", { path: "private.md" });
  expect(result.isError).toBe(true);
  expect(result.text).toContain("read:private.md");
});
