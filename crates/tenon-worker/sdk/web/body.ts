// What a Request and a Response share: headers, and a body that is held whole and can be read once.

import { decodeUtf8, encodeUtf8 } from "../native.js";
import { mistake } from "../arguments.ts";
import { bytesOf } from "./encoding.ts";
import type { Headers } from "./headers.ts";
import { URLSearchParams } from "./url.ts";

export type Contents = Uint8Array<ArrayBuffer> | null;

/** Uses the body up. */
export let take: (body: Body) => Contents;
/** Leaves the body to be read. */
export let copy: (body: Body) => Contents;

export class Body {
  readonly #headers: Headers;
  #contents: Contents;
  #used = false;

  static {
    const unread = (body: Body): Contents => {
      if (body.#used) throw mistake("the body has already been read", "read it once, or call clone() first");
      return body.#contents;
    };
    take = (body) => {
      const contents = unread(body);
      body.#used = contents !== null;
      body.#contents = null;
      return contents;
    };
    copy = (body) => unread(body)?.slice() ?? null;
  }

  constructor(headers: Headers, contents: Contents) {
    this.#headers = headers;
    this.#contents = contents;
  }

  get headers(): Headers {
    return this.#headers;
  }

  get bodyUsed(): boolean {
    return this.#used;
  }

  async bytes(): Promise<Uint8Array> {
    return take(this) ?? new Uint8Array();
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return take(this)?.buffer ?? new ArrayBuffer(0);
  }

  async text(): Promise<string> {
    return textOf(take(this));
  }

  async json(): Promise<unknown> {
    const text = textOf(take(this));
    try {
      return JSON.parse(text);
    } catch (cause) {
      throw new SyntaxError(`the body is not JSON: it starts with ${JSON.stringify(text.slice(0, 60))}`, { cause });
    }
  }
}

/** Copies a body as the code gives it, and sets the content type that goes with it unless there is one. */
export function contentsOf(body: BodyInit | null | undefined, headers: Headers): Contents {
  if (body === undefined || body === null) return null;
  if (ArrayBuffer.isView(body) || body instanceof ArrayBuffer) return bytesOf("a body", body).slice();
  const text = `${body}`;
  // The standard would send these very words, which nobody means.
  if (typeof body === "object" && text === "[object Object]") {
    throw mistake("a body must be a string, bytes or URLSearchParams, but it is an object", "use JSON.stringify(body)");
  }
  const type = body instanceof URLSearchParams ? "application/x-www-form-urlencoded" : "text/plain";
  if (!headers.has("content-type")) headers.set("content-type", `${type};charset=UTF-8`);
  return encodeUtf8(text);
}

function textOf(contents: Contents): string {
  const text = contents ? decodeUtf8(contents) : "";
  return text.startsWith("\ufeff") ? text.slice(1) : text;
}
