// Stores the messages that a summary replaces, so that the model can look up what the summary left out.

import type { Message } from "tenon";
import type { Keeper, KeeperContext } from "./schema.ts";
import { keep, list } from "./store.ts";
import { shorten } from "./text.ts";

const INSTRUCTIONS = `Summarise this conversation for the agent that has to carry on with it. Keep what the user asked \
for, what was decided and done, and what is left to do. Leave out details: the agent can search the full text.`;
const MESSAGE_CHARACTERS = 4000;
const REQUEST_CHARACTERS = 100_000;
const MOST_LISTED = 20;

export function addCompaction(keeper: Keeper): void {
  keeper.on("compaction", async ({ messages }, ctx) => {
    const rendered = messages.map(render);
    const summary = await summarise(ctx, rendered);
    // Giving nothing leaves it to the host. Throwing would leave the context full.
    if (!summary) return;

    await keep(ctx, "the conversation before a summary", rendered.join("\n\n"));
    const outputs = ctx.read(list).slice(0, MOST_LISTED);
    const listing = outputs.map(({ id, source, lines }) => `- ${id}: ${source} (${lines} lines)`).join("\n");
    return { summary: `${summary}\n\nStored for search_output and slice_output, newest first:\n${listing}` };
  });
}

async function summarise(ctx: KeeperContext, rendered: string[]): Promise<string | undefined> {
  const abridged = rendered.map((message) => shorten(message, MESSAGE_CHARACTERS)).join("\n\n");
  const text = shorten(abridged, REQUEST_CHARACTERS);
  try {
    return (await ctx.complete({ system: INSTRUCTIONS, messages: [{ role: "user", text }] })).text.trim();
  } catch (error) {
    console.warn(`The summary is left to the host: ${error}`);
    return undefined;
  }
}

function render(message: Message): string {
  const calls = message.role === "assistant" ? (message.toolCalls ?? []) : [];
  const called = calls.map(({ name, input }) => `\nCalls ${name} with ${JSON.stringify(input)}`);
  return `${message.role}: ${message.text}${called.join("")}`;
}
