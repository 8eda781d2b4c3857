// `memoryHost`: a handle on a real host, which the test runner keeps until the test ends.

import type { HostOptions, TestHost, TestSession } from "tenon/test";
import { finite, milliseconds, optional, options, record, text, texts, whole, wrong } from "../arguments.ts";
import { request } from "../job.ts";
import * as native from "../native.js";
import { toolResult, type ToolReply } from "../results.ts";

const OPTIONS = ["config", "deny", "extensions", "files", "setup", "programs", "env", "http", "stored"] as const;

export async function memoryHost(given?: HostOptions): Promise<TestHost> {
  const bodies: Uint8Array[] = [];
  const message = { test: { memoryHost: hostOptions(given, bodies) } };
  const reply = await request<{ host: number } & Pick<TestHost, "contract">>(
    "the options of memoryHost",
    message,
    bodies,
  );
  const { host, contract } = reply.value;
  return {
    contract,
    get requests(): TestHost["requests"] {
      return native.ask<TestHost["requests"]>("the request", { test: { requests: { host } } }).value;
    },
    session: (id = "default") => newSession(host, text("the id of a session", id)),
    restart: () => ask({ restart: { host } }),
    reconcile: () => ask({ advance: { host, milliseconds: 0 } }),
    advance: (ms) => ask({ advance: { host, milliseconds: ms === 0 ? 0 : milliseconds("the time to advance", ms) } }),
  };
}

function newSession(host: number, session: string): TestSession {
  return {
    async call(tool, input = {}) {
      const call = { host, session, tool: text("the name of the tool to call", tool), input };
      return toolResult(await request<ToolReply>("the tool's input", { test: { call } }));
    },
    async command(name, input = {}, given) {
      const requestId = optional("`requestId`", options("command", given, ["requestId"]).requestId, text);
      return ask({ command: { host, session, name: text("the name of a command", name), input, requestId } });
    },
    projection: () => ask({ projection: { host, session } }),
    attention: () => ask({ attention: { host, session } }),
  };
}

/** Makes a `TestRequest` of the protocol. */
async function ask<T>(test: object): Promise<T> {
  return (await request<T>("the request", { test })).value;
}

/** The protocol's `HostOptions`. Each canned body is added to `bodies`. */
function hostOptions(given: unknown, bodies: Uint8Array[]): object {
  const { config, deny, extensions, files, setup, programs, env, http, stored } = options("memoryHost", given, OPTIONS);
  return {
    config,
    deny: optional("`deny`", deny, texts),
    extensions: optional("`extensions`", extensions, texts),
    files: table("files", files, text),
    setup: optional("`setup`", setup, commands),
    programs: table("programs", programs, cannedProgram),
    env: table("env", env, text),
    http: table("http", http, (what, response) => cannedResponse(what, response, bodies)),
    stored: optional("`stored`", stored, storedRows),
  };
}

function storedRows(what: string, value: unknown): object {
  const { version, collections } = options(what, value, ["version", "collections"]);
  return { version: whole("the version of `stored`", version), collections: table("collections", collections, list) };
}

function list(what: string, value: unknown): unknown[] {
  if (!Array.isArray(value)) throw wrong(what, "a list", value);
  return value;
}

function table<T>(name: string, value: unknown, check: (what: string, entry: unknown) => T): Record<string, T> {
  const entries = Object.entries(optional(`\`${name}\``, value, record) ?? {});
  return Object.fromEntries(entries.map(([key, entry]) => [key, check(`${name}[${JSON.stringify(key)}]`, entry)]));
}

function commands(what: string, value: unknown): string[][] {
  if (!Array.isArray(value)) throw wrong(what, "a list of commands", value);
  return value.map((command) => texts(`each command of ${what}`, command));
}

function cannedProgram(what: string, value: unknown): object {
  const { code, stdout, stderr } = options(what, value, ["code", "stdout", "stderr"]);
  return {
    code: optional(`${what}.code`, code, finite),
    stdout: optional(`${what}.stdout`, stdout, text),
    stderr: optional(`${what}.stderr`, stderr, text),
  };
}

function cannedResponse(what: string, value: unknown, bodies: Uint8Array[]): object {
  const { status = 200, headers: given, body = "" } = options(what, value, ["status", "headers", "body"]);
  if (!Number.isInteger(status) || Number(status) < 100 || Number(status) > 599) {
    throw wrong(`${what}.status`, "a whole number from 100 to 599", status);
  }
  const headers = table(`${what}.headers`, given, text);
  if (body instanceof Uint8Array) bodies.push(body);
  else if (typeof body === "string") bodies.push(native.encodeUtf8(body));
  else {
    bodies.push(native.encodeUtf8(JSON.stringify(body)));
    const hasType = Object.keys(headers).some((name) => name.toLowerCase() === "content-type");
    if (!hasType) headers["content-type"] = "application/json";
  }
  return { status, headers, body: bodies.length - 1 };
}
