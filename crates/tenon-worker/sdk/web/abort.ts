// AbortController and AbortSignal. A signal has one event, so there is no general EventTarget behind it.

import { wrong } from "../arguments.ts";
import { setTimeout } from "./timers.ts";

/** Lets this module, and no other, make a signal. */
const KEY = Symbol();

let abort: (signal: AbortSignal, reason: unknown) => void;
/** Whether anything would run if the signal were aborted now. */
export let hasListeners: (signal: globalThis.AbortSignal) => boolean;

export class AbortSignal {
  #aborted = false;
  #reason: unknown;
  #handler: ((event: AbortEvent) => void) | null = null;
  readonly #callHandler = (event: AbortEvent): void => this.#handler?.call(this, event);
  readonly #listeners = new Set<AbortListener>();
  /** The signals that `any` has made from this one. */
  readonly #followers = new Set<AbortSignal>();

  static {
    abort = (signal, reason) => {
      const aborted = signal.#mark(reason === undefined ? aborting() : reason);
      for (const each of aborted) each.#dispatch();
    };
    hasListeners = (signal) =>
      #aborted in signal &&
      !signal.#aborted &&
      (signal.#listeners.size > 0 || [...signal.#followers].some(hasListeners));
  }

  constructor(key: typeof KEY) {
    if (key !== KEY) throw new TypeError("Illegal constructor");
  }

  static abort(reason?: unknown): AbortSignal {
    const signal = new AbortSignal(KEY);
    abort(signal, reason);
    return signal;
  }

  static timeout(milliseconds: number): AbortSignal {
    if (typeof milliseconds !== "number" || !(milliseconds >= 0)) {
      throw wrong("the delay of AbortSignal.timeout", "a number that is not negative", milliseconds);
    }
    const signal = new AbortSignal(KEY);
    const expire = (): void =>
      abort(signal, new DOMException("The operation was aborted due to timeout", "TimeoutError"));
    setTimeout(expire, milliseconds);
    return signal;
  }

  static any(signals: Iterable<globalThis.AbortSignal>): AbortSignal {
    const sources = Array.from(signals, (source) => {
      if (!(source instanceof AbortSignal)) throw wrong("each signal of AbortSignal.any", "an AbortSignal", source);
      return source;
    });
    const aborted = sources.find((source) => source.#aborted);
    if (aborted) return AbortSignal.abort(aborted.#reason);
    const signal = new AbortSignal(KEY);
    for (const source of sources) source.#followers.add(signal);
    return signal;
  }

  get aborted(): boolean {
    return this.#aborted;
  }

  get reason(): unknown {
    return this.#reason;
  }

  get onabort(): ((event: AbortEvent) => void) | null {
    return this.#handler;
  }

  set onabort(handler: ((event: AbortEvent) => void) | null) {
    this.#handler = typeof handler === "function" ? handler : null;
    if (this.#handler) this.#listeners.add(this.#callHandler);
    else this.#listeners.delete(this.#callHandler);
  }

  get [Symbol.toStringTag](): string {
    return "AbortSignal";
  }

  throwIfAborted(): void {
    if (this.#aborted) throw this.#reason;
  }

  addEventListener(type: "abort", listener: AbortListener, options?: { signal?: globalThis.AbortSignal }): void {
    if (type !== "abort" || !listener || options?.signal?.aborted) return;
    this.#listeners.add(listener);
    options?.signal?.addEventListener("abort", () => this.#listeners.delete(listener));
  }

  removeEventListener(type: "abort", listener: AbortListener): void {
    if (type === "abort") this.#listeners.delete(listener);
  }

  /** Every follower reads as aborted before the first listener runs. Gives the signals that this has changed. */
  #mark(reason: unknown): AbortSignal[] {
    if (this.#aborted) return [];
    this.#aborted = true;
    this.#reason = reason;
    return [this, ...[...this.#followers].flatMap((follower) => follower.#mark(reason))];
  }

  #dispatch(): void {
    const event = { type: "abort", target: this, currentTarget: this } as const;
    for (const listener of Array.from(this.#listeners)) {
      if (!this.#listeners.delete(listener)) continue;
      try {
        if (typeof listener === "function") listener.call(this, event);
        else listener.handleEvent(event);
      } catch (error) {
        // It fails the call as an exception in a timer does, but not before the other listeners have run.
        queueMicrotask(() => {
          throw error;
        });
      }
    }
    this.#followers.clear();
  }
}

export class AbortController {
  readonly #signal = new AbortSignal(KEY);

  get signal(): AbortSignal {
    return this.#signal;
  }

  get [Symbol.toStringTag](): string {
    return "AbortController";
  }

  abort(reason?: unknown): void {
    abort(this.#signal, reason);
  }
}

function aborting(): DOMException {
  return new DOMException("This operation was aborted", "AbortError");
}
