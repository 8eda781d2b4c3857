import { expect, memoryHost, test } from "tenon/test";

test("denies a push and a private key, and nothing else", async () => {
  const session = (await memoryHost()).session();
  const shell = (command: string) => session.hook("policy", { name: "shell", input: { command } });
  expect(await shell("cd app && git push")).toEqual({ deny: "A person does the pushing." });
  expect(await shell("git status")).toBeUndefined();

  const write = (content: string) => session.call("write_file", { path: "notes.txt", content });
  expect((await write("-----BEGIN PRIVATE KEY-----")).text).toContain("private key");
  expect((await write("Hello.")).isError).toBe(false);
});
