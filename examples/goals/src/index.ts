import { defineExtension, refuse, s, type Context, type Snapshot } from "tenon";
import { afterRun, Goal, isPursued, MINUTE } from "./goal.ts";
import { present } from "./present.ts";
import { collections, CONTINUE, remove, save } from "./state.ts";

const Runs = s.integer({ description: "How many runs it may take from now.", minimum: 1, maximum: 1000, default: 10 });
const text = (description: string) => s.string({ description, pattern: "\\S", maxLength: 900 });

const goals = defineExtension({ state: { collections } });

// For the user. None of these is offered as a tool, so the model cannot give itself more runs.

goals.command("set", {
  description: "Gives the session a goal, and starts work on it.",
  input: s.object({ objective: text("What has to be true in the end."), runs: Runs }),
  transact({ objective, runs }, tx) {
    const last = goalOf(tx);
    if (last && last.status !== "met") refuse("conflict", "This session has a goal already. Cancel that one first.");
    save(tx, { session: tx.session, objective, status: "active", note: "", runs: 0, budget: runs, failures: 0 });
  },
});

goals.command("resume", {
  description: "Goes on with a goal that is paused, blocked or spent.",
  input: s.object({ runs: Runs }),
  transact({ runs }, tx) {
    const goal = goalOf(tx) ?? refuse("not_found", "This session has no goal.");
    if (isPursued(goal) || goal.status === "met") refuse("conflict", `The goal is ${goal.status}, and not held up.`);
    save(tx, { ...goal, status: "active", note: "", budget: goal.runs + runs, failures: 0 });
  },
});

goals.command("cancel", {
  description: "Drops the session's goal. A run that is under way goes on to its end, and none follows it.",
  transact(_, tx) {
    if (!remove(tx, tx.session)) refuse("not_found", "This session has no goal.");
  },
});

goals.projection({
  schema: s.object({ goal: s.optional(Goal) }),
  read: (db) => ({ goal: goalOf(db) }),
  present: ({ goal }) => (goal ? present(goal) : {}),
});

// For the model.

// It leaves out the count of runs: text that stays the same keeps the provider's prompt cache warm.
goals.prompt("goal", (ctx) => {
  const goal = ctx.read(goalOf);
  if (!goal || !isPursued(goal)) return undefined;
  return `This session has a goal: ${goal.objective}
You will be prompted again until you call finish_goal. If only time can help, call wait_for_goal.`;
});

goals.tool("finish_goal", {
  description: "Ends work on the goal: it is met and you have checked that, or it is blocked until the user helps.",
  when: (db) => isPursued(goalOf(db)),
  input: s.object({
    status: s.enum(["met", "blocked"], { description: "How it ended." }),
    note: text("What shows that it is met, or what the user has to do."),
  }),
  run({ status, note }, ctx) {
    change(ctx, { status, note });
    return `The goal is ${status}. Tell the user why.`;
  },
});

goals.tool("wait_for_goal", {
  description: "Puts off the next run, while something that you cannot hurry goes on, such as a build.",
  when: (db) => isPursued(goalOf(db)),
  input: s.object({
    minutes: s.integer({ description: "How long to wait.", minimum: 1, maximum: 24 * 60 }),
    note: text("What you are waiting for."),
  }),
  run({ minutes, note }, ctx) {
    change(ctx, { status: "waiting", note, wakeAt: Date.now() + minutes * MINUTE });
    return "End your turn now. You will be prompted when the wait is over.";
  },
});

// What keeps the session going.

goals.on("settled", (runs, tx) => {
  // A page can hold several runs of one session. All of them count before anything is sent: the last may be cancelled.
  for (const [session, ended] of Map.groupBy(runs, (run) => run.session)) {
    const goal = tx.state.goals.get(session);
    if (!goal || !isPursued(goal)) continue;
    save(tx, ended.reduce((latest, run) => afterRun(latest, run.outcome, Date.now()), goal));
  }
});

goals.on("timer", ({ key: session }, tx) => {
  const goal = tx.state.goals.get(session);
  if (goal?.status === "waiting") save(tx, { ...goal, status: "active", note: "" });
});

// A prompt cannot be taken out of the queue, so one that has outlived its goal is turned away here.
goals.on("user_prompt", (prompt, ctx) => {
  const isOutdated = prompt.text === CONTINUE && ctx.read(goalOf)?.status !== "active";
  return isOutdated ? { block: "The goal is no longer active." } : undefined;
});

function goalOf(db: Snapshot<{}, typeof collections>): Goal | undefined {
  return db.state.goals.get(db.session);
}

function change(ctx: Context<{}, typeof collections>, changes: Partial<Goal>): void {
  ctx.update((tx) => {
    const goal = goalOf(tx);
    // `when` was asked before the model replied, and the user may have cancelled since.
    if (!goal || !isPursued(goal)) refuse("conflict", "No goal is being pursued.");
    save(tx, { ...goal, ...changes });
  });
}

export default goals;
