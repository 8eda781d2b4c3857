// The web globals that the engine lacks. Each is loaded when it is first read, so that a worker starts quickly.

import * as native from "./native.js";

const provided: { [File in keyof native.Lazy]?: (keyof native.Lazy[File] & keyof typeof globalThis)[] } = {
  "web/abort.ts": ["AbortController", "AbortSignal"],
  "web/clone.ts": ["structuredClone"],
  "web/console.ts": ["console"],
  "web/crypto.ts": ["crypto"],
  "web/encoding.ts": ["TextDecoder", "TextEncoder"],
  "web/fetch.ts": ["fetch", "Request", "Response"],
  "web/headers.ts": ["Headers"],
  "web/timers.ts": ["clearInterval", "clearTimeout", "setInterval", "setTimeout"],
  "web/url.ts": ["URL", "URLSearchParams"],
};

export function installGlobals(): void {
  for (const file of Object.keys(provided) as (keyof native.Lazy)[]) {
    for (const name of provided[file] ?? []) {
      const set = (value: unknown): unknown => {
        Reflect.defineProperty(globalThis, name, { value, writable: true, configurable: true });
        return value;
      };
      const get = (): unknown => set(Reflect.get(native.load(file), name));
      Object.defineProperty(globalThis, name, { get, set, configurable: true });
    }
  }
}
