import { spawn } from "node:child_process";

export interface ToolCall {
  id: string;
  name: string;
  input: unknown;
}

export interface Message {
  /** Its place in the list that was sent. One that an extension has added has none. */
  id?: string | null;
  role: "user" | "assistant" | "tool";
  text: string;
  toolCalls?: ToolCall[];
  callId?: string;
  isError?: boolean;
}

/** What all extensions together have to say. */
export interface Verdict {
  deny?: string;
  ask?: string;
  allow?: boolean;
  input?: Record<string, unknown>;
  block?: string;
  stop?: string;
  text?: string;
  context?: string;
  feedback?: string;
  messages?: Message[];
  tools?: string[];
  reply?: { text: string; toolCalls: ToolCall[] };
  /** For the user. */
  systemMessage?: string;
}

const TIME_OUT_MS = 90_000;

/** The field that holds back what each of these events is about. */
const REFUSALS: Record<string, keyof Verdict> = {
  UserPromptSubmit: "block",
  BeforeModel: "stop",
  PreToolUse: "deny",
  PostToolUse: "text",
};

/** Runs `tenon hook`. It never rejects: where no answer comes, the verdict is a refusal. */
export async function hook(agent: string, cwd: string, name: string, event: object): Promise<Verdict> {
  try {
    const input = JSON.stringify({ hook_event_name: name, cwd, ...event });
    return JSON.parse((await run("tenon", ["hook", agent], input, { cwd, timeout: TIME_OUT_MS })) || "{}");
  } catch (error) {
    const reason = `tenon hook gave no answer (${String(error)}). Run \`tenon doctor\`.`;
    return { [REFUSALS[name] ?? "systemMessage"]: reason };
  }
}

/** Gives a program's stdout, if it succeeds. */
export function run(program: string, words: string[], input: string, options: object): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, words, options);
    const printed = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"] as const) {
      child[stream].setEncoding("utf8").on("data", (text: string) => (printed[stream] += text));
    }
    child.on("error", reject).on("close", (code, signal) => {
      if (code === 0) resolve(printed.stdout.trim());
      else reject(new Error(printed.stderr.trim() || `it ended with ${signal ?? code}`));
    });
    // A program that ends without reading says why by its exit.
    child.stdin.on("error", () => {}).end(input);
  });
}

/** The user's copy of this file and the project's may both be loaded. The first to ask speaks for `scope`. */
export function speakers(): WeakMap<object, object> {
  const shared = globalThis as Record<symbol, WeakMap<object, object> | undefined>;
  return (shared[Symbol.for("tenon.speakers")] ??= new WeakMap());
}

/** Agents read a call's input from the very object that they have shown. */
export function replaceFields(target: Record<string, unknown>, fields: Record<string, unknown>): void {
  for (const key of Object.keys(target)) delete target[key];
  Object.assign(target, fields);
}

export function textOf(content: string | readonly { type: string; text?: string }[]): string {
  if (typeof content === "string") return content;
  return content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}
