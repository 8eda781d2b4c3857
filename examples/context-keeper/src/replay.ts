// Answers a request that the model has answered before, without asking it again.
//
// The key is the whole request, tool results included, so a changed file makes a new request. That holds for the part
// that a digest leaves out too, since the output's id is its hash. A reply that calls tools is never kept: the cache
// starts no action, and every result in a key is fresh from its tool.
//
// What a later extension's `pre_step` changes cannot be seen here. So answers expire, and the user is told of each use.

import type { Hooks } from "tenon";
import type { Keeper, KeeperContext } from "./schema.ts";
import { sha256 } from "./text.ts";

const MOST_ANSWERS = 500;
const MOST_ANSWER_CHARACTERS = 32 * 1024;

export function addReplay(keeper: Keeper): void {
  keeper.on("pre_step", async (request, ctx) => {
    if (ctx.config.replayMinutes === 0 || request.messages.some((message) => message.images?.length)) return;
    const fingerprint = await fingerprintOf(request);
    const answer = ctx.read((db) => db.state.answers.get(fingerprint));
    // The timer that deletes an answer can be late.
    if (answer && Date.now() < answer.expiresAt) {
      ctx.notify("This answer is from the cache: the model was asked the very same before.", "muted");
      return { reply: { text: answer.text } };
    }
    // `response` is not shown the request, and may run in another worker.
    const step = nameStep(ctx, request.step);
    ctx.update((tx) => tx.state.openRequests.put({ session: tx.session, step, fingerprint }));
    return undefined;
  });

  keeper.on("response", ({ step, text, toolCalls }, ctx) => {
    const request = ctx.read((db) => db.state.openRequests.get(db.session));
    // One of another step is left from a request that failed.
    if (request?.step !== nameStep(ctx, step)) return;
    const isReplayable = !toolCalls?.length && text.trim() !== "" && text.length <= MOST_ANSWER_CHARACTERS;
    ctx.update((tx) => {
      tx.state.openRequests.delete(tx.session);
      if (!isReplayable || tx.state.answers.count() >= MOST_ANSWERS) return;
      const expiresAt = Date.now() + tx.config.replayMinutes * 60_000;
      tx.state.answers.put({ fingerprint: request.fingerprint, text, expiresAt });
      tx.timers.set(request.fingerprint, { at: expiresAt });
    });
  });

  keeper.on("session_end", (_, ctx) => void ctx.update((tx) => tx.state.openRequests.delete(tx.session)));
  keeper.on("timer", ({ key: fingerprint }, tx) => void tx.state.answers.delete(fingerprint));
}

/** It leaves out the ids of messages and calls, which differ from run to run and mean nothing. */
function fingerprintOf({ model, system, tools, messages }: Hooks["pre_step"][0]): Promise<string> {
  const conversation = messages.map((message) => ({
    role: message.role,
    text: message.text,
    calls: message.role === "assistant" && message.toolCalls?.map(({ name, input }) => [name, input]),
    isError: message.role === "tool" && message.isError,
  }));
  return sha256(JSON.stringify({ model, system, tools, conversation }));
}

function nameStep(ctx: KeeperContext, step: number): string {
  return `${ctx.runId}/${step}`;
}
