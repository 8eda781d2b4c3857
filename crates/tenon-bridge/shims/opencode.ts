import type { Hooks, Plugin } from "@opencode-ai/plugin";
import { hook, replaceFields, speakers, textOf, type Message, type Verdict } from "./client.ts";

type Entry = Parameters<NonNullable<Hooks["experimental.chat.messages.transform"]>>[1]["messages"][number];
type Part = Entry["parts"][number];

/** What is known of a turn that is under way. */
interface Turn {
  prompt: Extract<Entry["info"], { role: "user" }>;
  reply?: Extract<Entry["info"], { role: "assistant" }>;
  text: string;
}

/** The event of opencode's question to the user, which its types for plugins lack. */
interface Asked {
  type: string;
  properties: { id: string; sessionID: string; tool?: { callID: string } };
}

/** `opencode run` takes its tools down as soon as a turn ends, and waits for no plugin first. */
const IS_ONE_TURN = process.argv.includes("run") && !process.argv.includes("--mini");

export const Tenon: Plugin = async (plugin) => {
  if (speakers().has(plugin.client)) return {};
  speakers().set(plugin.client, plugin);
  const { client, directory } = plugin;
  const roots = new Map<string, string>();
  const started = new Set<string>();
  const turns = new Map<string, Turn>();
  const summarising = new Set<string>();
  const approved = new Set<string>();
  const ending = new Set<Promise<void>>();
  let servers: string[] = [];

  /** A subagent has a session of its own, and counts as part of the one that it works for. */
  async function rootOf(id: string): Promise<string> {
    if (!roots.has(id)) {
      const parent = (await client.session.get({ path: { id } })).data?.parentID;
      roots.set(id, parent ? await rootOf(parent) : id);
    }
    return roots.get(id) ?? id;
  }

  async function ask(name: string, id: string, event: object): Promise<Verdict> {
    const root = await rootOf(id);
    const whose = { session_id: root, agent_id: root === id ? undefined : id };
    const verdict = await hook("opencode", directory, name, { ...whose, ...event });
    const message = verdict.systemMessage;
    if (message && IS_ONE_TURN) console.error(message);
    else if (message) client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {});
    return verdict;
  }

  function call(tool: string, callID: string, input: unknown): object {
    const server = servers.find((name) => tool.startsWith(`${name}_`));
    const mcp_context = server && { server_name: server, tool_name: tool.slice(server.length + 1) };
    return { tool_name: tool, tool_use_id: callID, tool_input: input, mcp_context };
  }

  async function endTurn(id: string, { prompt, reply, text }: Turn): Promise<void> {
    const error = reply?.error?.name;
    const name = error === "MessageAbortedError" ? "Interrupt" : error || !reply ? "StopFailure" : "Stop";
    const end = { last_assistant_message: text, error, usage: usageOf(reply), is_last_turn: IS_ONE_TURN };
    const { feedback } = await ask(name, id, end);
    if (!feedback) return;
    const body = { agent: prompt.agent, model: prompt.model, parts: [{ type: "text" as const, text: feedback }] };
    await client.session.prompt({ path: { id }, body });
  }

  return {
    async config(config) {
      servers = Object.keys(config.mcp ?? {}).sort((a, b) => b.length - a.length);
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      let opening: string | undefined;
      if (!started.has(sessionID)) {
        started.add(sessionID);
        const earlier = await client.session.messages({ path: { id: sessionID }, query: { limit: 1 } });
        opening = (await ask("SessionStart", sessionID, { source: earlier.data?.length ? "resume" : "startup" })).context;
      }
      const { block, context } = await ask("UserPromptSubmit", sessionID, { prompt: textOf(parts) });
      if (block !== undefined) throw new Error(block);
      const text = [opening, context].filter(Boolean).join("\n\n");
      // Parts are kept in the order of their ids.
      const id = `${parts.at(-1)?.id ?? "prt"}_tenon`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
      turns.set(sessionID, { prompt: message, text: "" });
    },

    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      if (!sessionID) return;
      const { text } = await ask("SystemPrompt", sessionID, { system_prompt: system.join("\n") });
      if (text !== undefined) system.splice(0, system.length, text);
    },

    async "experimental.session.compacting"({ sessionID }) {
      summarising.add(sessionID);
    },

    async "experimental.chat.messages.transform"(_, { messages }) {
      const id = messages[0]?.info.sessionID;
      if (!id || summarising.delete(id)) return;
      const shown = messages.flatMap((entry) => show(entry).map((message) => ({ entry, message })));
      const last = messages.at(-1)?.info;
      const verdict = await ask("BeforeModel", id, {
        model: turns.get(id)?.prompt.model.modelID,
        messages: shown.map(({ message }) => message),
        usage: usageOf(last?.role === "assistant" ? last : undefined),
      });
      if (verdict.stop !== undefined) throw new Error(verdict.stop);
      if (verdict.messages) messages.splice(0, messages.length, ...restore(verdict.messages, shown));
    },

    async "experimental.text.complete"({ sessionID }, output) {
      output.text = (await ask("AfterModel", sessionID, { reply: output })).reply?.text ?? output.text;
      const turn = turns.get(sessionID);
      if (turn) turn.text = output.text;
    },

    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      const { deny, allow, input } = await ask("PreToolUse", sessionID, call(tool, callID, args));
      if (deny !== undefined) throw new Error(deny);
      if (input) replaceFields(args, input);
      // Some providers use an id again.
      if (allow) approved.add(`${sessionID} ${callID}`);
      else approved.delete(`${sessionID} ${callID}`);
    },

    async "tool.execute.after"({ tool, sessionID, callID, args }, output) {
      approved.delete(`${sessionID} ${callID}`);
      // An MCP server's result comes as the server gave it.
      const result = output as { output?: string; content?: { type: string; text?: string }[]; attachments?: unknown };
      const tool_response = { content: result.content ?? result.output };
      const { text, context } = await ask("PostToolUse", sessionID, { ...call(tool, callID, args), tool_response });
      if (text !== undefined) {
        Object.assign(result, result.content ? { content: [{ type: "text", text }] } : { output: text });
        delete result.attachments;
      }
      if (context && result.content) result.content.push({ type: "text", text: context });
      else if (context) result.output += `\n\n${context}`;
    },

    async event({ event }) {
      const { type, properties: asked } = event as Asked;
      if (type === "permission.asked" && approved.has(`${asked.sessionID} ${asked.tool?.callID}`)) {
        const path = { id: asked.sessionID, permissionID: asked.id };
        await client.postSessionIdPermissionsPermissionId({ path, body: { response: "once" } }).catch(() => {});
      }
      if (event.type === "message.updated" && event.properties.info.role === "assistant") {
        const turn = turns.get(event.properties.info.sessionID);
        if (turn) turn.reply = event.properties.info;
      }
      if (event.type !== "session.idle") return;
      const id = event.properties.sessionID;
      const turn = turns.get(id);
      if (!turn) return;
      turns.delete(id);
      const work = endTurn(id, turn).catch(() => {});
      ending.add(work);
      await work;
      ending.delete(work);
    },

    async dispose() {
      while (ending.size > 0) await Promise.all(ending);
      await Promise.all([...started].map((id) => ask("SessionEnd", id, {})));
    },
  };
};

function usageOf(reply: Turn["reply"]): object | undefined {
  if (!reply) return undefined;
  const { input, output, reasoning, cache } = reply.tokens;
  return { inputTokens: input + cache.read + cache.write, outputTokens: output + reasoning };
}

/** opencode keeps a call and its result as one part of the model's message. */
function show({ info, parts }: Entry): Message[] {
  const calls = parts.filter((part) => part.type === "tool");
  const toolCalls = calls.map(({ callID, tool, state }) => ({ id: callID, name: tool, input: state.input }));
  const results = calls.map(({ callID, state }): Message => {
    const text = state.status === "completed" ? state.output : state.status === "error" ? state.error : "";
    return { role: "tool", callId: callID, text, isError: state.status !== "completed" };
  });
  return [{ role: info.role, text: textOf(parts), toolCalls }, ...results];
}

function restore(messages: Message[], shown: { entry: Entry; message: Message }[]): Entry[] {
  const prompt = shown.findLast(({ message }) => message.role === "user")?.entry;
  const results = new Map(messages.map((message) => [message.callId, message.text]));
  return messages.flatMap((message) => {
    const known = message.id ? shown[Number(message.id)] : undefined;
    const like = known?.entry ?? shown.findLast((it) => it.message.role === message.role)?.entry ?? prompt;
    if (message.role === "tool" || !like) return [];
    const { id, sessionID } = like.info;
    const text: Part = { id: "prt_tenon", sessionID, messageID: id, type: "text", text: message.text };
    const isSame = known?.message.text === message.text;
    const kept = (known?.entry.parts ?? []).flatMap((part): Part[] => {
      if (part.type !== "tool") return part.type !== "text" || isSame ? [part] : [];
      const result = results.get(part.callID);
      if (result === undefined) return [];
      if (part.state.status === "completed") return [{ ...part, state: { ...part.state, output: result } }];
      return [part.state.status === "error" ? { ...part, state: { ...part.state, error: result } } : part];
    });
    return [{ info: like.info, parts: isSame ? kept : [text, ...kept] }];
  });
}
