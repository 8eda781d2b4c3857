// Stores a large tool result, and gives the model a digest in its place.

import type { ToolCall, ToolResult } from "tenon";
import { search } from "./excerpts.ts";
import type { Keeper, Output } from "./schema.ts";
import { keep } from "./store.ts";
import { cut, shorten } from "./text.ts";

/** These give what the model has to read whole, or a part of what is stored already. */
const EXEMPT_TOOLS = new Set(["load_skill", "delegate", "search_output", "slice_output"]);
const TROUBLE = /\b(?:error|failed|failure|panicked|exception)\b/i;
const MOST_TROUBLE_LINES = 5;
const PREVIEW_CHARACTERS = 1500;

export function addDigests(keeper: Keeper): void {
  // If this fails it is skipped, and the model gets the whole result: that costs tokens, and loses nothing.
  keeper.on("tool_result", async ({ call, result }, ctx) => {
    if (result.text.length <= ctx.config.digestAbove || EXEMPT_TOOLS.has(call.name) || !isPlain(result)) return;
    return { text: digest(await keep(ctx, describe(call), result.text), result.text) };
  });
}

/** New text replaces the whole result, and a caller may need its value or its images. */
function isPlain({ value, images }: ToolResult): boolean {
  return value === undefined && !images?.length;
}

function describe({ name, command, paths, url }: ToolCall): string {
  const subject = command ?? url ?? paths?.join(" ") ?? "";
  return cut(`${name} ${subject}`.replace(/\s+/g, " ").trim(), 0, 120);
}

function digest({ id, lines }: Output, text: string): string {
  const trouble = search(text, TROUBLE, MOST_TROUBLE_LINES);
  return [
    `[Stored as output ${id}: ${lines} lines. Here are its start and end. Use search_output or slice_output.]`,
    shorten(text, PREVIEW_CHARACTERS),
    ...(trouble.length > 0 ? ["[Lines that speak of trouble, as line:column:text]", ...trouble] : []),
  ].join("\n");
}
