import { callTool, echoSystemPrompt, expect, memoryHost, test } from "tenon/test";

const MINUTE = 60_000;
const objective = "The build is green.";
const finish = [callTool("finish_goal", { status: "met", note: "It passed." }), "Done."];
const wait = [callTool("wait_for_goal", { minutes: 5, note: "The build is running." }), "Waiting."];

async function pursue(script, runs = 10) {
  const host = await memoryHost({ script });
  const session = host.session();
  await session.command("set", { objective, runs });
  return { host, session, goal: async () => (await session.projection()).value.goal };
}

test("prompts the session again until the goal is met", async () => {
  const { session, goal } = await pursue(["A start.", "Some more.", ...finish, "One too many."]);
  expect((await session.settle()).text).toBe("Done.");
  expect(await goal()).toMatchObject({ status: "met", note: "It passed." });
  expect(await session.attention()).toEqual([]);
});

test("tells the model of the goal, in its own session only", async () => {
  const { host, session } = await pursue([echoSystemPrompt(), echoSystemPrompt()], 1);
  expect((await session.settle()).text).toContain(objective);
  await host.session("other").send("Hello.");
  expect((await host.session("other").settle()).text).not.toContain(objective);
});

test("asks for the user when the budget is spent, and goes on when resumed", async () => {
  const { session, goal } = await pursue(["One.", "Two.", ...finish], 2);
  await expect(session.command("resume")).rejects.toThrow("not held up");
  expect((await session.settle()).text).toBe("Two.");
  expect(await session.attention()).toMatchObject([{ summary: "Goal spent: Its budget of runs is used up." }]);

  await session.command("resume", { runs: 1 });
  expect(await session.attention()).toEqual([]);
  await session.settle();
  expect(await goal()).toMatchObject({ status: "met", budget: 3 });
});

test("asks for the user when the model is blocked", async () => {
  const { session } = await pursue([callTool("finish_goal", { status: "blocked", note: "Log in." }), "Stuck."]);
  expect((await session.settle()).text).toBe("Stuck.");
  expect(await session.attention()).toMatchObject([{ summary: "Goal blocked: Log in." }]);
  await session.command("cancel");
  expect(await session.attention()).toEqual([]);
});

test("waits as long as the model asks, across a restart", async () => {
  const { host, session } = await pursue([...wait, ...finish]);
  await session.settle();
  await host.restart();
  await host.advance(4 * MINUTE);
  expect((await session.settle()).text).toBe("Waiting.");
  await host.advance(MINUTE);
  expect((await session.settle()).text).toBe("Done.");
});

test("shows the wait, with an action that cancels the goal", async () => {
  const { host, session, goal } = await pursue([...wait, ...finish]);
  await session.settle();
  const { summary, cancel } = (await session.projection()).presentation.waiting;
  expect(summary).toBe("The build is running.");

  await session.command(cancel.command);
  await host.advance(5 * MINUTE);
  expect((await session.settle()).text).toBe("Waiting.");
  expect(await goal()).toBeUndefined();
  await expect(session.command(cancel.command)).rejects.toThrow("no goal");
});

test("backs off after a failed run, and gives up after the third", async () => {
  // With no script, every run fails.
  const { host, session, goal } = await pursue([]);
  for (const [minutes, runs] of [[0, 1], [1, 2], [1, 2], [1, 3], [60, 3]]) {
    await host.advance(minutes * MINUTE);
    await session.settle();
    expect((await goal()).runs).toBe(runs);
  }
  expect(await session.attention()).toMatchObject([{ summary: "Goal blocked: 3 runs failed in a row." }]);
});

test("turns away a prompt that was queued before the goal was cancelled", async () => {
  const { host, session } = await pursue(["Hello."]);
  await host.reconcile();
  await session.command("cancel");
  expect((await session.settle()).text).toContain("no longer active");
  await session.send("Hello?");
  expect((await session.settle()).text).toBe("Hello.");
});

test("takes one goal at a time, and finishes it once", async () => {
  const { session } = await pursue([]);
  await expect(session.command("set", { objective })).rejects.toThrow("has a goal already");
  const finishGoal = () => session.call("finish_goal", { status: "met", note: "It passed." });
  expect((await finishGoal()).isError).toBe(false);
  expect((await finishGoal()).isError).toBe(true);
  await session.command("set", { objective: "The docs are current." });
  expect((await session.projection()).presentation.rows).toMatchObject([{ title: "The docs are current." }]);
});
