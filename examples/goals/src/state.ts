// Stores a goal together with all that follows from its status. It is one transaction, so no crash can part them.

import { collection, type Transaction } from "tenon";
import { Goal, needsUser } from "./goal.ts";

export const collections = { goals: collection(Goal, { key: (goal) => goal.session }) };
type GoalTransaction = Transaction<{}, typeof collections>;

export const CONTINUE = "Carry on with the session's goal.";
const ATTENTION_ID = "goal";

export function save(tx: GoalTransaction, goal: Goal): void {
  const { session, status, note, wakeAt } = goal;
  tx.state.goals.put(goal);
  tx.observe(session);

  if (status === "waiting" && wakeAt !== undefined) tx.timers.set(session, { at: wakeAt });
  else tx.timers.cancel(session);

  if (needsUser(goal)) tx.attention.set(session, ATTENTION_ID, { kind: status, summary: `Goal ${status}: ${note}` });
  else tx.attention.clear(session, ATTENTION_ID);

  // A busy session drops this prompt, and nothing is lost: the end of its run leads here again.
  if (status === "active") tx.send(session, CONTINUE, { requestId: `goal-${crypto.randomUUID()}`, onlyIfIdle: true });
}

/** Says whether the session had a goal. */
export function remove(tx: GoalTransaction, session: string): boolean {
  tx.timers.cancel(session);
  tx.attention.clear(session, ATTENTION_ID);
  return tx.state.goals.delete(session);
}
