// `crypto`: random values and digests.

import { bytesOf } from "./encoding.ts";
import * as native from "./native.js";

const MOST_RANDOM_BYTES = 65_536;
const INTEGER_ARRAY = /^\[object (Big)?(Int|Uint)\d+(Clamped)?Array\]$/;

export const crypto: typeof globalThis.crypto = {
  randomUUID() {
    const hex = native.randomBytes(16).toHex();
    // The version is 4, and the top two bits of the variant are 10.
    const variant = (8 + (Number.parseInt(hex.charAt(16), 16) & 3)).toString(16);
    const rest = `${variant}${hex.slice(17, 20)}-${hex.slice(20)}` as const;
    return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4${hex.slice(13, 16)}-${rest}`;
  },

  getRandomValues(array) {
    if (!INTEGER_ARRAY.test(Object.prototype.toString.call(array))) {
      throw new DOMException("getRandomValues takes a typed array of integers", "TypeMismatchError");
    }
    const bytes = bytesOf("the array to fill", array);
    if (bytes.length > MOST_RANDOM_BYTES) {
      throw new DOMException(`getRandomValues fills at most ${MOST_RANDOM_BYTES} bytes`, "QuotaExceededError");
    }
    bytes.set(native.randomBytes(bytes.length));
    return array;
  },

  subtle: {
    async digest(algorithm, data) {
      const name = `${typeof algorithm === "object" ? algorithm.name : algorithm}`;
      const digest = native.digest(name.toUpperCase(), bytesOf("the data to digest", data));
      if (digest) return digest.buffer;
      throw new DOMException(`digest has SHA-1, SHA-256, SHA-384 and SHA-512, but no ${name}`, "NotSupportedError");
    },
  },
};
