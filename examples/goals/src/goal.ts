// What a goal is, and what the end of a run makes of it. Nothing here has an effect.

import { s, type Infer, type SettledRun } from "tenon";

export const MINUTE = 60_000;
const MOST_FAILURES = 3;

export const Goal = s.object({
  session: s.string(),
  objective: s.string(),
  status: s.enum(["active", "waiting", "paused", "blocked", "spent", "met"]),
  note: s.string({ description: "Why it has that status." }),
  runs: s.integer({ description: "The session's runs that have ended while it was pursued." }),
  budget: s.integer(),
  failures: s.integer({ description: "The runs that have failed in a row." }),
  wakeAt: s.optional(s.number({ description: "When its last wait ends." })),
});
export type Goal = Infer<typeof Goal>;

/** Whether the session goes on with it unasked. */
export function isPursued(goal: Goal | undefined): boolean {
  return goal?.status === "active" || goal?.status === "waiting";
}

export function needsUser(goal: Goal): boolean {
  return goal.status === "blocked" || goal.status === "spent";
}

export function afterRun(before: Goal, outcome: SettledRun["outcome"], now: number): Goal {
  if (!isPursued(before)) return before;
  const hasFailed = outcome === "failed" || outcome === "interrupted";
  const goal: Goal = { ...before, runs: before.runs + 1, failures: hasFailed ? before.failures + 1 : 0 };

  // Whoever cancels a run wants the agent to stop, and not to start again a moment later.
  if (outcome === "cancelled") return { ...goal, status: "paused", note: "A run was cancelled." };
  // Another try could do a second time what must be done once.
  if (outcome === "unknown") {
    return { ...goal, status: "blocked", note: "A run died in a tool call. Check what that call did, then resume." };
  }
  if (goal.runs >= goal.budget) return { ...goal, status: "spent", note: "Its budget of runs is used up." };
  if (!hasFailed) return goal;
  if (goal.failures >= MOST_FAILURES) {
    return { ...goal, status: "blocked", note: `${goal.failures} runs failed in a row.` };
  }
  const backOff = MINUTE * 2 ** (goal.failures - 1);
  // A longer wait that the model asked for still holds.
  const wakeAt = Math.max(now + backOff, goal.status === "waiting" ? (goal.wakeAt ?? 0) : 0);
  return { ...goal, status: "waiting", note: "A run failed, and will be tried again.", wakeAt };
}
