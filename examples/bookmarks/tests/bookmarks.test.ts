import { echoSystemPrompt, expect, memoryHost, test } from "tenon/test";

const url = "https://example.com/guide";

test("keeps each session's links apart, by command or by tool", async () => {
  const host = await memoryHost();
  expect(await host.session("one").command("add", { url, title: "Guide" })).toEqual({ count: 1 });
  expect((await host.session("one").call("add_bookmark", { url: `${url}/2` })).value).toEqual({ count: 2 });
  expect((await host.session("two").call("add_bookmark", { url })).value).toEqual({ count: 1 });
  expect((await host.session("two").call("add_bookmark", { url: "no link" })).isError).toBe(true);
});

test("shows a chip and a row, whose action removes the link", async () => {
  const session = (await memoryHost()).session();
  await session.command("add", { url, title: "Guide" });
  const { chips, rows } = (await session.projection()).presentation;
  expect(chips).toEqual([{ text: "1 bookmark" }]);
  expect(rows).toMatchObject([{ title: "Guide" }]);

  const [{ command, input }] = rows[0].actions;
  await session.command(command, input);
  expect((await session.projection()).presentation).toEqual({ chips: [], rows: [] });
  await expect(session.command(command, input)).rejects.toThrow("is not bookmarked");
});

test("adds once for one request id", async () => {
  const session = (await memoryHost()).session();
  await session.command("add", { url }, { requestId: "first" });
  await session.command("remove", { url });
  expect(await session.command("add", { url }, { requestId: "first" })).toEqual({ count: 1 });
  expect((await session.projection()).value).toMatchObject({ count: 0 });
});

test("tells the model of the links, as many as fit", async () => {
  const session = (await memoryHost({ script: Array(3).fill(echoSystemPrompt()) })).session();
  const systemPrompt = () => session.send("Hello.").then(async () => (await session.settle()).text);
  expect(await systemPrompt()).not.toContain("bookmarked");

  await session.command("add", { url, title: "Guide" });
  expect(await systemPrompt()).toContain(`- ${url} (Guide)`);

  for (let page = 0; page < 20; page++) await session.command("add", { url: `${url}/${page}/${"x".repeat(900)}` });
  expect(await systemPrompt()).toContain("- and more");
});
