// fetch, Request and Response. The host makes the request, and holds it to the extension's grants.

import { oneOf, wrong } from "../arguments.ts";
import { request as askHost } from "../job.ts";
import { AbortController } from "./abort.ts";
import { Body, contentsOf, copy, take, type Contents } from "./body.ts";
import { Headers, isToken, received } from "./headers.ts";
import { URL } from "./url.ts";

type Input = string | globalThis.URL | globalThis.Request;

/** The protocol's `Fetched`. */
interface Fetched extends Omit<Head, "type"> {
  headers: [string, string][];
}

type Head = Pick<globalThis.Response, "status" | "statusText" | "url" | "redirected" | "type">;

const NORMALIZED_METHODS = /^(delete|get|head|options|post|put)$/i;
const FORBIDDEN_METHODS = /^(connect|trace|track)$/i;
const BODILESS_STATUSES = new Set([101, 103, 204, 205, 304]);
const REDIRECT_STATUSES = new Set([301, 302, 303, 307, 308]);

/** A response as this module has it, which need not be one that the public constructor could describe. */
class Parts {
  constructor(
    readonly head: Head,
    readonly headers: Headers,
    readonly contents: Contents,
  ) {}
}

export async function fetch(input: Input, init?: RequestInit): Promise<Response> {
  const request = new Request(input, init);
  const { method, url, headers, redirect, signal } = request;
  signal.throwIfAborted();
  const body = take(request);
  const message = { fetch: { method, url, headers: [...headers], redirect } };
  const reply = await askHost<Fetched>("the request", message, body ? [body] : [], signal);
  const { headers: pairs, ...head } = reply.value;
  const hasBody = method !== "HEAD" && !BODILESS_STATUSES.has(head.status);
  const contents = hasBody ? (reply.blobs[0] ?? new Uint8Array()) : null;
  return new Response(new Parts({ ...head, type: "basic" }, received(pairs), contents));
}

export class Request extends Body {
  readonly method: string;
  readonly url: string;
  readonly redirect: "follow" | "manual" | "error";
  readonly signal: AbortSignal;

  constructor(input: Input, init?: RequestInit) {
    const base = input instanceof Request ? input : undefined;
    const url = new URL(base?.url ?? `${input}`);
    if (url.username || url.password) {
      throw new TypeError("a request's URL cannot hold credentials; send them in an Authorization header");
    }
    const method = methodOf(`${init?.method ?? base?.method ?? "GET"}`);
    const headers = new Headers(init?.headers ?? base?.headers);
    const contents = contentsOf(init?.body, headers) ?? (base ? take(base) : null);
    if (contents && (method === "GET" || method === "HEAD")) {
      throw new TypeError(`a ${method} request cannot have a body; give it a method such as POST`);
    }
    const signal = (init?.signal === undefined ? base?.signal : init.signal) ?? new AbortController().signal;
    if (typeof signal.addEventListener !== "function") throw wrong("a request's signal", "an AbortSignal", signal);
    super(headers, contents);
    this.method = method;
    this.url = url.href;
    this.redirect = oneOf("`redirect`", init?.redirect ?? base?.redirect ?? "follow", ["follow", "manual", "error"]);
    this.signal = signal;
  }

  get [Symbol.toStringTag](): string {
    return "Request";
  }

  clone(): Request {
    return new Request(this, { method: this.method, body: copy(this) });
  }
}

export class Response extends Body {
  readonly status: number;
  readonly statusText: string;
  readonly ok: boolean;
  readonly url: string;
  readonly redirected: boolean;
  readonly type: Head["type"];

  constructor(body?: BodyInit | Parts | null, init?: ResponseInit) {
    const { head, headers, contents } = body instanceof Parts ? body : partsOf(body, init);
    super(headers, contents);
    this.status = head.status;
    this.statusText = head.statusText;
    this.ok = head.status >= 200 && head.status <= 299;
    this.url = head.url;
    this.redirected = head.redirected;
    this.type = head.type;
  }

  static json(value: unknown, init?: ResponseInit): Response {
    const text: string | undefined = JSON.stringify(value);
    if (text === undefined) throw wrong("the value of Response.json", "JSON", value);
    const headers = new Headers(init?.headers);
    if (!headers.has("content-type")) headers.set("content-type", "application/json");
    return new Response(text, { status: init?.status, statusText: init?.statusText, headers });
  }

  static redirect(url: string | globalThis.URL, status = 302): Response {
    if (!REDIRECT_STATUSES.has(status)) throw new RangeError(`${status} is not the status of a redirect`);
    return new Response(null, { status, headers: { location: new URL(url).href } });
  }

  static error(): Response {
    const head: Head = { status: 0, statusText: "", url: "", redirected: false, type: "error" };
    return new Response(new Parts(head, new Headers(), null));
  }

  get [Symbol.toStringTag](): string {
    return "Response";
  }

  clone(): Response {
    return new Response(new Parts(this, received(this.headers), copy(this)));
  }
}

function methodOf(method: string): string {
  if (!isToken(method) || FORBIDDEN_METHODS.test(method)) {
    throw new TypeError(`${JSON.stringify(method)} is not a method that fetch can use`);
  }
  return NORMALIZED_METHODS.test(method) ? method.toUpperCase() : method;
}

function partsOf(body: BodyInit | null | undefined, init: ResponseInit | undefined): Parts {
  const status = Math.trunc(init?.status ?? 200);
  if (!(status >= 200 && status <= 599)) throw new RangeError(`a status must be from 200 to 599, but it is ${status}`);
  const headers = new Headers(init?.headers);
  const contents = contentsOf(body, headers);
  if (contents && BODILESS_STATUSES.has(status)) throw new TypeError(`a ${status} response cannot have a body`);
  const statusText = `${init?.statusText ?? ""}`;
  return new Parts({ status, statusText, url: "", redirected: false, type: "default" }, headers, contents);
}
