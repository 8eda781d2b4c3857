// The ways a call can end other than with plain JSON or a fault: pictures, a refusal, a value that fails its schema.

import type { Image, Json, ToolResult } from "tenon";
import { isRecord, oneOf, text, wrong } from "./arguments.ts";
import type { Reply } from "./native.js";

/** What a job gives to `src/run/mod.rs`. */
export interface Outcome {
  readonly value: unknown;
  readonly images?: Image[];
}

export type Checked = "input" | "output" | "config" | "row";

export interface ToolReply {
  text: string;
  isError: boolean;
  value?: Json;
  images: string[];
}

export class Content implements Outcome {
  constructor(
    readonly value: string,
    readonly images: Image[],
  ) {}

  toJSON(): never {
    throw new TypeError("content(...) must be a tool's whole result, and cannot be a part of a value");
  }
}

export function content(...parts: (string | Image)[]): unknown {
  const lines = parts.filter((part) => typeof part === "string");
  const images = parts.filter((part) => typeof part !== "string").map(image);
  return new Content(lines.join("\n"), images);
}

export function refuse(code: "invalid" | "conflict" | "not_found" | "rejected", message: string): never {
  const refused = {
    code: oneOf("the code of refuse", code, ["invalid", "conflict", "not_found", "rejected"]),
    message: text("the message of refuse", message),
  };
  throw endingIn({ refused }, Object.assign(new Error(message), { name: "Refused", code }));
}

export function invalid(what: Checked, issues: string[]): Error {
  return endingIn({ invalid: { what, issues } }, new Error(`the ${what} is not valid: ${issues.join("; ")}`));
}

/** What the caller of a tool sees. */
export function toolResult({ value: { images, ...result }, blobs }: Reply<ToolReply>): ToolResult {
  if (images.length === 0) return result;
  return { ...result, images: images.map((mimeType, index) => ({ mimeType, data: blobs[index] ?? new Uint8Array() })) };
}

function image(part: unknown): Image {
  if (!isRecord(part)) throw wrong("each part of content", "a string or { mimeType, data }", part);
  if (!(part.data instanceof Uint8Array)) throw wrong("the data of an image", "a Uint8Array", part.data);
  return { mimeType: text("the mimeType of an image", part.mimeType), data: part.data };
}

/** Gives an error the `Failure` of the protocol that it stands for, where `src/run/failure.rs` looks for one. */
function endingIn(failure: object, error: Error): Error {
  return Object.defineProperty(error, Symbol.for("tenon.failure"), { value: failure });
}
