// What `src/run/native.rs` provides, and the parts of the worker protocol that the SDK writes.

export interface Location {
  file: string;
  line: number;
}

export interface Reply<T> {
  value: T;
  blobs: Uint8Array<ArrayBuffer>[];
}

/** The SDK's modules that are loaded only when they are first needed. */
export interface Lazy {
  "test/cases.ts": typeof import("./test/cases.ts");
  "web/abort.ts": typeof import("./web/abort.ts");
  "web/clone.ts": typeof import("./web/clone.ts");
  "web/console.ts": typeof import("./web/console.ts");
  "web/crypto.ts": typeof import("./web/crypto.ts");
  "web/encoding.ts": typeof import("./web/encoding.ts");
  "web/fetch.ts": typeof import("./web/fetch.ts");
  "web/headers.ts": typeof import("./web/headers.ts");
  "web/timers.ts": typeof import("./web/timers.ts");
  "web/url.ts": typeof import("./web/url.ts");
}

/** Sends or queues a `Request` of the protocol, and gives its id. `what` names it in errors. */
export function send(what: string, request: object, blobs: Uint8Array[]): number;
/** Sends a `Request` and blocks until it is answered. Throws if it is refused. */
export function ask<T>(what: string, request: object): Reply<T>;
export function abandon(id: number): void;
export function log(text: string): void;
export function progress(done: number, total: number | undefined, message: string | undefined): void;

export function setTimer(id: number, delay: number): void;
export function clearTimer(id: number): void;

export function load<File extends keyof Lazy>(file: File): Lazy[File];
/** The exports can be read once the promise is fulfilled. */
export function evaluateEntry(): [evaluated: Promise<void>, exports: { default?: unknown }];
export const entryPath: string;

/** The innermost line of the package's own code in an error's stack. */
export function locate(site: Error): Location | null;
/** Gives `error` the frames of `site`. */
export function restack(error: Error, site: Error): void;
/** Why each promise was rejected that has had no handler since this was last called, oldest first. */
export function takeUnhandled(): unknown[];

/** A lone surrogate becomes U+FFFD. */
export function encodeUtf8(text: string): Uint8Array<ArrayBuffer>;
/** A malformed sequence becomes U+FFFD, and a byte order mark is kept. */
export function decodeUtf8(bytes: Uint8Array): string;
