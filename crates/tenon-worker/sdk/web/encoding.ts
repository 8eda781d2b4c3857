// TextEncoder and TextDecoder.

import { wrong } from "../arguments.ts";
import { encodeUtf8 } from "../native.js";
import { encodingName, newDecoder, type Decode } from "./native.js";

export class TextEncoder {
  get encoding(): string {
    return "utf-8";
  }

  get [Symbol.toStringTag](): string {
    return "TextEncoder";
  }

  encode(text = ""): Uint8Array<ArrayBuffer> {
    return encodeUtf8(`${text}`);
  }

  encodeInto(text: string, destination: Uint8Array): { read: number; written: number } {
    if (!(destination instanceof Uint8Array)) throw wrong("the destination", "a Uint8Array", destination);
    let [read, written] = [0, 0];
    for (const character of `${text}`) {
      const unit = character.charCodeAt(0);
      const size = character.length === 2 ? 4 : unit < 0x80 ? 1 : unit < 0x800 ? 2 : 3;
      if (written + size > destination.length) break;
      read += character.length;
      written += size;
    }
    destination.set(encodeUtf8(`${text}`.slice(0, read)));
    return { read, written };
  }
}

export class TextDecoder {
  readonly encoding: string;
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;
  readonly #decode: Decode;

  constructor(label = "utf-8", options?: { fatal?: boolean; ignoreBOM?: boolean }) {
    this.encoding = encodingName(`${label}`)?.toLowerCase() ?? "";
    this.fatal = Boolean(options?.fatal);
    this.ignoreBOM = Boolean(options?.ignoreBOM);
    const decode = newDecoder(this.encoding, this.fatal, this.ignoreBOM);
    if (!decode) throw new RangeError(`The "${label}" encoding is not supported`);
    this.#decode = decode;
  }

  get [Symbol.toStringTag](): string {
    return "TextDecoder";
  }

  decode(input: BufferSource = new Uint8Array(), options?: { stream?: boolean }): string {
    const text = this.#decode(bytesOf("the input to decode", input), !options?.stream);
    if (text === undefined) throw new TypeError(`The encoded data was not valid for encoding ${this.encoding}`);
    return text;
  }
}

/** A view of the same memory. */
export function bytesOf(what: string, source: unknown): Uint8Array {
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  if (source instanceof ArrayBuffer || source instanceof SharedArrayBuffer) return new Uint8Array(source);
  throw wrong(what, "an ArrayBuffer or a view of one, such as a Uint8Array", source);
}
