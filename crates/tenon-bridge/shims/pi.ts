import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { getAgentDir, type ContextEvent, type ExtensionAPI, type ExtensionContext } from "@earendil-works/pi-coding-agent";
import { hook, replaceFields, run, speakers, textOf, type Message, type ToolCall, type Verdict } from "./client.ts";

type Entry = ContextEvent["messages"][number];
type Reply = Extract<Entry, { role: "assistant" }>;

interface Specialist {
  name: string;
  description: string;
  prompt: string;
  tools: string[] | null;
}

/** Set for a pi that works as a specialist: the session that it works for. */
const PARENT = process.env["TENON_PARENT_SESSION"];

export default function (pi: ExtensionAPI) {
  /** What waits to go in with the next prompt. */
  let contexts: (string | undefined)[] = [];
  let answer = "";

  function speaks(ctx: ExtensionContext): boolean {
    if (!speakers().has(ctx.sessionManager)) speakers().set(ctx.sessionManager, pi);
    return speakers().get(ctx.sessionManager) === pi;
  }

  async function ask(name: string, ctx: ExtensionContext, event: object): Promise<Verdict> {
    if (!speaks(ctx)) return {};
    const id = ctx.sessionManager.getSessionId();
    const verdict = await hook("pi", ctx.cwd, name, { session_id: PARENT ?? id, agent_id: PARENT && id, ...event });
    if (verdict.systemMessage) tell(ctx, verdict.systemMessage);
    return verdict;
  }

  pi.on("session_start", async (_, ctx) => {
    const isResumed = ctx.sessionManager.getEntries().some((entry) => entry.type === "message");
    contexts = [(await ask("SessionStart", ctx, { source: isResumed ? "resume" : "startup" })).context];
    if (speaks(ctx) && !PARENT) offerSpecialists(pi, ctx);
  });

  pi.on("input", async ({ text, streamingBehavior }, ctx) => {
    const { block, context } = await ask("UserPromptSubmit", ctx, { prompt: text });
    if (block !== undefined) {
      tell(ctx, block);
      return { action: "handled" };
    }
    // A prompt that joins a turn starts none.
    if (context && streamingBehavior) pi.sendMessage(note(context), { deliverAs: streamingBehavior });
    else contexts.push(context);
    return { action: "continue" };
  });

  pi.on("before_agent_start", async ({ systemPrompt }, ctx) => {
    const { text } = await ask("SystemPrompt", ctx, { system_prompt: systemPrompt });
    const context = contexts.splice(0).filter(Boolean).join("\n\n");
    return { systemPrompt: text, message: context ? note(context) : undefined };
  });

  pi.on("context_with_system", async (event, ctx) => {
    const entries = event.messages.filter((entry) => entry.role !== "system");
    const request = { model: ctx.model?.id, system: ctx.getSystemPrompt(), tools: pi.getActiveTools() };
    const { stop, messages, tools } = await ask("BeforeModel", ctx, { ...request, messages: entries.map(show) });
    if (stop !== undefined) {
      tell(ctx, stop);
      ctx.abort();
    }
    if (!messages && !tools) return undefined;
    const system = event.messages
      .filter((entry) => entry.role === "system")
      .map((entry) => ({ ...entry, toolsAdded: entry.toolsAdded?.filter(({ name }) => tools?.includes(name) ?? true) }));
    return { messages: [...system, ...(messages?.map((message) => restore(message, entries)) ?? entries)] };
  });

  pi.on("message_end", async ({ message }, ctx) => {
    if (message.role !== "assistant" || ["aborted", "error"].includes(message.stopReason)) return undefined;
    const { input, output, cacheRead, cacheWrite } = message.usage;
    const usage = { inputTokens: input + cacheRead + cacheWrite, outputTokens: output };
    const { reply } = await ask("AfterModel", ctx, { reply: show(message), usage });
    answer = reply?.text ?? textOf(message.content);
    return reply && { message: revised(message, reply.text, reply.toolCalls) };
  });

  pi.on("tool_call", async ({ toolName, toolCallId, input }, ctx) => {
    const verdict = await ask("PreToolUse", ctx, { tool_name: toolName, tool_use_id: toolCallId, tool_input: input });
    if (verdict.deny !== undefined) return { block: true, reason: verdict.deny };
    if (verdict.input) replaceFields(input as Record<string, unknown>, verdict.input);
    if (verdict.ask === undefined) return undefined;
    if (!ctx.hasUI) return { block: true, reason: `${verdict.ask} (There is nobody to ask, so this is denied.)` };
    const isAllowed = await ctx.ui.confirm(`Allow ${toolName}?`, `${verdict.ask}\n${JSON.stringify(input)}`);
    return isAllowed ? undefined : { block: true, reason: `The user did not allow ${toolName}.` };
  });

  pi.on("tool_result", async ({ toolName, toolCallId, input, content, isError }, ctx) => {
    const call = { tool_name: toolName, tool_use_id: toolCallId, tool_input: input };
    const { text, context } = await ask("PostToolUse", ctx, { ...call, tool_response: { content, isError } });
    if (text === undefined && !context) return undefined;
    return { content: [...(text === undefined ? content : [block(text)]), ...(context ? [block(context)] : [])] };
  });

  pi.on("agent_before_settle", async ({ outcome, entries }, ctx) => {
    if (outcome === "aborted") return undefined;
    const name = outcome === "completed" ? "Stop" : "StopFailure";
    const { feedback } = await ask(name, ctx, { last_assistant_message: answer });
    if (!feedback) return undefined;
    return { entries: [...entries, { type: "custom_message", ...note(feedback), display: true }], continue: true };
  });

  pi.on("agent_settled", async ({ aborted }, ctx) => {
    if (aborted) await ask("Interrupt", ctx, {});
  });

  pi.on("session_shutdown", async (_, ctx) => {
    if (!speaks(ctx)) return;
    await ask("SessionEnd", ctx, {});
    speakers().delete(ctx.sessionManager);
  });
}

/** pi has no subagents of its own, so a specialist is a second pi. */
function offerSpecialists(pi: ExtensionAPI, ctx: ExtensionContext): void {
  const homes = [getAgentDir(), ...(ctx.isProjectTrusted() ? [join(ctx.cwd, ".pi")] : [])];
  const folders = homes.map((home) => join(home, "specialists")).filter((folder) => existsSync(folder));
  const files = folders.flatMap((folder) => readdirSync(folder).map((file) => join(folder, file)));
  const all = files.filter((file) => file.endsWith(".json")).map((file): Specialist => JSON.parse(readFileSync(file, "utf8")));
  if (all.length === 0) return;
  const properties = { specialist: { type: "string", enum: [...new Set(all.map((it) => it.name))] }, task: { type: "string" } };
  pi.registerTool({
    name: "delegate",
    label: "Delegate",
    description: `Hands a task to a specialist, who sees nothing else.${all.map((it) => `\n- ${it.name}: ${it.description}`).join("")}`,
    parameters: { type: "object", properties, required: ["specialist", "task"] },
    async execute(_id, input, signal, _onUpdate, { cwd, model, sessionManager }) {
      const { specialist, task } = input as unknown as { specialist: string; task: string };
      const { prompt, tools } = all.findLast(({ name }) => name === specialist) as Specialist;
      const words = ["--print", "--no-session", ctx.isProjectTrusted() ? "--approve" : "--no-approve"];
      // Without the line break, pi would read the file that a one-word prompt names.
      words.push("--system-prompt", `\n${prompt}`);
      if (model) words.push("--provider", model.provider, "--model", model.id);
      if (tools) words.push(...(tools.length > 0 ? ["--tools", tools.join(",")] : ["--no-tools"]));
      const env = { ...process.env, TENON_PARENT_SESSION: sessionManager.getSessionId() };
      return { content: [block(await run("pi", words, task, { cwd, env, signal }))], details: {} };
    },
  });
}

function tell(ctx: ExtensionContext, text: string): void {
  if (ctx.hasUI) ctx.ui.notify(text, "warning");
  else console.error(text);
}

function note(content: string) {
  return { customType: "tenon", content, display: false };
}

function block(text: string) {
  return { type: "text" as const, text };
}

function show(entry: Entry): Message {
  const text = "content" in entry ? textOf(entry.content) : "summary" in entry ? entry.summary : entry.output;
  if (entry.role === "toolResult") return { role: "tool", text, callId: entry.toolCallId, isError: entry.isError };
  if (entry.role !== "assistant") return { role: "user", text };
  const calls = entry.content.filter((part) => part.type === "toolCall");
  return { role: "assistant", text, toolCalls: calls.map((it) => ({ id: it.id, name: it.name, input: it.arguments })) };
}

function restore(message: Message, entries: Entry[]): Entry {
  const known = message.id ? entries[Number(message.id)] : undefined;
  const like = known ?? entries.findLast((entry) => show(entry).role === message.role);
  if (like?.role === "assistant") {
    return revised(known ? like : { ...like, content: [] }, message.text, message.toolCalls ?? []);
  }
  if (known && show(known).text === message.text) return known;
  const content = [block(message.text)];
  if (like?.role === "toolResult") return { ...like, toolCallId: message.callId ?? "", content };
  return { role: "user", content, timestamp: Date.now() };
}

/** Signed reasoning, and what else a provider wants back, stays as it is. */
function revised(reply: Reply, text: string, toolCalls: ToolCall[]): Reply {
  const isSame = textOf(reply.content) === text;
  const kept = reply.content.filter((part) => part.type === "thinking" || (part.type === "text" && isSame));
  const calls = toolCalls.map(({ id, name, input }) => ({
    ...reply.content.find((part) => part.type === "toolCall" && part.id === id),
    type: "toolCall" as const,
    id: id || `call_${crypto.randomUUID().slice(0, 8)}`,
    name,
    arguments: input as Record<string, never>,
  }));
  const content = [...kept, ...(isSame || !text ? [] : [block(text)]), ...calls];
  return { ...reply, content, stopReason: calls.length > 0 ? "toolUse" : "stop" };
}
