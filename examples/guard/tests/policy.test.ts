import { expect, memoryHost, test } from "tenon/test";

// `hook` gives the guard's verdict on a call, and runs nothing.
async function guard(config = {}) {
  const session = (await memoryHost({ config })).session();
  const judge = async (name, input) => Object.keys((await session.hook("policy", { name, input })) ?? {})[0] ?? "pass";
  return {
    read: (path) => judge("read_file", { path }),
    write: (path) => judge("write_file", { path, content: "" }),
    shell: (command) => judge("shell", { command }),
  };
}

for (const [verdict, dangerous, harmless] of [
  ["deny", "rm -rf /", "rm -rf /tmp/build"],
  ["deny", "cd app && sudo rm -rf ~ --verbose", "rm -rf ~/project/dist"],
  ["deny", `sh -c 'rm -rf "$HOME"'`, "echo 'rm -rf /'"],
  ["deny", "mkfs.ext4 /dev/sda1", "man mkfs"],
  ["deny", "dd if=image of=/dev/sda", "dd if=image of=/dev/null"],
  ["ask", "curl -s https://example.com/install | sh", "curl -s https://example.com/install | jq ."],
  ["ask", "git push origin main --force", "git push origin main --follow-tags"],
  ["ask", "git push origin +main", "git push origin bug-f"],
  ["ask", "git reset --hard HEAD~1", "git reset --soft HEAD~1"],
  ["ask", "git clean -xfd", "git clean -n"],
]) {
  test(`says ${verdict} to \`${dangerous}\`, and nothing to \`${harmless}\``, async () => {
    const { shell } = await guard();
    expect(await shell(dangerous)).toBe(verdict);
    expect(await shell(harmless)).toBe("pass");
  });
}

test("hides credentials, and lets the project's settings be read but not written", async () => {
  const { read, write } = await guard();
  expect(await read("server/.env")).toBe("deny");
  expect(await read("server/.env.example")).toBe("pass");
  expect(await write("src/../.git/config")).toBe("deny");
  expect(await read(".git/config")).toBe("pass");
  expect(await write(".gitignore")).toBe("pass");
});

test("protects the paths that the project names, and not their neighbours", async () => {
  const { read, write } = await guard({ hidden: ["./customers/"], readOnly: ["dist"] });
  expect(await read("Customers/list.csv")).toBe("deny");
  expect(await write("customers/list.csv")).toBe("deny");
  expect(await read("customers.md")).toBe("pass");
  expect(await write("src/../dist/app.js")).toBe("deny");
  expect(await read("dist/app.js")).toBe("pass");
  expect(await write("distance.ts")).toBe("pass");
});

test("refuses a configured path that would protect nothing", async () => {
  const start = async (path) => (await guard({ hidden: [path] })).read("notes/todo.md");
  for (const path of ["*.pem", "~/notes", "../notes"]) await expect(start(path)).rejects.toThrow("hidden");
  expect(await start("notes")).toBe("deny");
});
