// `ctx`: what a handler can ask of the host. The host judges every request; this side only checks its form.

import type { Call as Basics, Collections, Context, Message, Reply } from "tenon";
import { callable, finite, milliseconds, mistake, optional, options, text, texts, wrong } from "./arguments.ts";
import { withBase64, withBytes } from "./conversation.ts";
import { job, request, signalOfJob, type Job } from "./job.ts";
import * as native from "./native.js";
import { toolResult, type ToolReply } from "./results.ts";
import { basics, enter, type Call } from "./transaction.ts";

/** The job that a `ctx` is good for. */
export interface Lease {
  job: Job;
}

/** The methods are closures, so that they can be destructured. */
export function newContext(call: Call, lease: Lease = { job }): Context<unknown, Collections> {
  const live = <T>(value: T): T => {
    if (lease.job === job) return value;
    throw mistake("this ctx belongs to a call that has ended", "use the ctx that each call is given, and keep none");
  };
  return basics<Omit<Context<unknown, Collections>, keyof Basics>>(call, {
    get signal(): AbortSignal {
      return live(signalOfJob)();
    },
    read: (body) => live(enter)(call, false, callable("the body of ctx.read", body) as typeof body),
    update: (body) => live(enter)(call, true, callable("the body of ctx.update", body) as typeof body),
    files: {
      read: (path) => live(read)(path),
      bytes: (path) => live(bytes)(path),
      write: (path, data) => live(write)(path, data),
      list: (glob) => live(list)(glob),
      remove: (path) => live(remove)(path),
    },
    run: (argv, given) => live(run)(argv, given),
    asset: (path) => live(asset)(path),
    env: (name) => live(env)(name),
    secret: (name) => live(secret)(name),
    callTool: (name, input) => live(callTool)(name, input),
    complete: (given) => live(complete)(given),
    messages: () => live(messages)(),
    ask: (question, choices) => live(ask)(question, choices),
    notify: (notice, tone) => live(notify)(notice, tone),
    progress: (done, total, message) => live(progress)(done, total, message),
  });
}

async function read(path: unknown): Promise<string> {
  return native.decodeUtf8(await bytes(path));
}

async function bytes(path: unknown): Promise<Uint8Array> {
  return blob(await request("the path", { readFile: { path: text("the path to read", path) } }), 0);
}

async function write(path: unknown, data: unknown): Promise<void> {
  const writeFile = { path: text("the path to write", path) };
  const contents = typeof data === "string" ? native.encodeUtf8(data) : data;
  if (!(contents instanceof Uint8Array)) throw wrong("the data to write", "a string or a Uint8Array", data);
  await request("the file to write", { writeFile }, [contents]);
}

async function list(glob: unknown): Promise<string[]> {
  return (await request<string[]>("the glob", { listFiles: { glob: text("the glob to list", glob) } })).value;
}

async function remove(path: unknown): Promise<void> {
  await request("the path", { removeFile: { path: text("the path to remove", path) } });
}

async function asset(path: unknown): Promise<string> {
  return native.decodeUtf8(blob(await request("the path", { asset: { path: text("the path of an asset", path) } }), 0));
}

async function run(argv: unknown, given: unknown): ReturnType<Context["run"]> {
  if (typeof argv === "string") {
    throw mistake("ctx.run takes a list of arguments, not a command line", 'write it as in ["git", "status"]');
  }
  const { stdin, cwd, timeoutMs } = options("ctx.run", given, ["stdin", "cwd", "timeoutMs"]);
  const message = {
    argv: texts("the arguments of ctx.run", argv),
    cwd: optional("cwd of ctx.run", cwd, text),
    timeoutMs: optional("timeoutMs of ctx.run", timeoutMs, milliseconds),
  };
  if (message.argv.length === 0) throw mistake("ctx.run was given no program", "name it first in the list");
  const blobs = stdin === undefined ? [] : [native.encodeUtf8(text("stdin of ctx.run", stdin))];
  const reply = await request<{ code: number; truncated: boolean }>("the input of ctx.run", { run: message }, blobs);
  const { code, truncated } = reply.value;
  return { code, stdout: native.decodeUtf8(blob(reply, 0)), stderr: native.decodeUtf8(blob(reply, 1)), truncated };
}

function env(name: unknown): string | undefined {
  return (
    native.ask<string | null>("the name", { env: { name: text("the name of a variable", name) } }).value ?? undefined
  );
}

function secret(name: unknown): string {
  return native.ask<string>("the name", { secret: { name: text("the name of a secret", name) } }).value;
}

async function callTool(name: unknown, input: unknown = {}): ReturnType<Context["callTool"]> {
  const message = { callTool: { name: text("the name of the tool to call", name), input } };
  return toolResult(await request<ToolReply>("the input of ctx.callTool", message));
}

async function complete(given: unknown): Promise<Reply> {
  const { system = "", messages: sent } = options("ctx.complete", given, ["system", "messages"]);
  const message = { complete: withBase64({ system: text("`system`", system), messages: sent }) };
  return (await request<Reply>("the request of ctx.complete", message)).value;
}

async function messages(): Promise<Message[]> {
  return withBytes({ messages: (await request<Message[]>("the request", { messages: {} })).value }).messages;
}

async function ask(question: unknown, choices: unknown = []): Promise<string | undefined> {
  const message = { ask: { question: text("the question", question), choices: texts("the choices", choices) } };
  return (await request<string | null>("the question", message)).value ?? undefined;
}

function notify(notice: unknown, tone: unknown): void {
  native.ask("the notice", { notify: { text: text("the text of a notice", notice), tone } });
}

function progress(done: unknown, total: unknown, message: unknown): void {
  native.progress(
    finite("`done` of ctx.progress", done),
    optional("`total` of ctx.progress", total, finite),
    optional("the message of ctx.progress", message, text),
  );
}

function blob(reply: native.Reply<unknown>, index: number): Uint8Array {
  return reply.blobs[index] ?? new Uint8Array();
}
