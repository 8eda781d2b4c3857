import { expect, test } from "tenon/test";
import { afterRun, needsUser } from "../src/goal.ts";

const goal = { session: "one", objective: "Ship.", status: "active", note: "", runs: 0, budget: 9, failures: 0 };
const after = (...outcomes) => outcomes.reduce((latest, outcome) => afterRun(latest, outcome, 0), goal);

test("a cancelled run pauses the goal, and no later run revives it", () => {
  expect(after("completed", "completed").status).toBe("active");
  expect(after("completed", "cancelled", "completed")).toMatchObject({ status: "paused", runs: 2 });
  expect(afterRun({ ...goal, status: "waiting", wakeAt: 1 }, "cancelled", 0).status).toBe("paused");
});

test("a run whose outcome is unknown needs the user, and one that was only interrupted is tried again", () => {
  expect(needsUser(after("unknown"))).toBe(true);
  expect(after("interrupted")).toMatchObject({ status: "waiting", wakeAt: 60_000 });
});

test("only failures in a row block the goal", () => {
  expect(after("failed", "failed", "failed").status).toBe("blocked");
  expect(after("failed", "failed", "completed", "failed").status).toBe("waiting");
});
