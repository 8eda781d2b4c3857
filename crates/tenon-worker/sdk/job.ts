// The job under way: its requests, its timers and its signal. They all end with it.

import * as native from "./native.js";

export interface Job {
  readonly requests: Map<number, Waiting>;
  readonly timers: Map<number, () => void>;
  controller?: AbortController;
  /** Set once the host has cancelled the job. */
  reason?: DOMException;
}

interface Waiting {
  resolve(reply: native.Reply<never>): void;
  reject(reason: unknown): void;
  /** Made when the request was, since the code that made it is off the stack when the answer comes. */
  site: Error;
}

/** One mistake in a loop can reject thousands of promises. */
const MOST_REPORTED = 10;

export let job: Job = { requests: new Map(), timers: new Map() };

/** Asks the host. Call it before the first `await`, so that a refusal can point at the author's line. */
export function request<T>(
  what: string,
  message: object,
  blobs: Uint8Array[] = [],
  signal?: AbortSignal,
): Promise<native.Reply<T>> {
  const site = new Error();
  return new Promise((fulfil, fail) => {
    const id = native.send(what, message, blobs);
    const abort = (): void => abandon(id, signal?.reason);
    const settling =
      <V>(settle: (value: V) => void) =>
      (value: V): void => {
        job.requests.delete(id);
        signal?.removeEventListener("abort", abort);
        settle(value);
      };
    job.requests.set(id, { resolve: settling(fulfil), reject: settling(fail), site });
    signal?.addEventListener("abort", abort);
  });
}

export function signalOfJob(): AbortSignal {
  if (!job.controller) {
    job.controller = new (native.load("web/abort.ts").AbortController)();
    if (job.reason) job.controller.abort(job.reason);
  }
  return job.controller.signal;
}

export function resolve(id: number, reply: native.Reply<never>): void {
  job.requests.get(id)?.resolve(reply);
}

export function reject(id: number, error: Error): void {
  const waiting = job.requests.get(id);
  if (!waiting) return;
  native.restack(error, waiting.site);
  waiting.reject(error);
}

export function fire(id: number): void {
  job.timers.get(id)?.();
}

export function cancel(deadline: boolean): void {
  if (job.reason) return;
  job.reason = deadline
    ? new DOMException("the call has reached its deadline", "TimeoutError")
    : new DOMException("the call was cancelled", "AbortError");
  // Newest first, or each would give its place to a queued request that is about to be abandoned too.
  for (const id of [...job.requests.keys()].toReversed()) abandon(id, job.reason);
  job.controller?.abort(job.reason);
}

/** Whether a job with no timer and no request could still be woken. */
export function awaitsCancel(): boolean {
  return job.controller !== undefined && native.load("web/abort.ts").hasListeners(job.controller.signal);
}

export function end(): void {
  for (const reason of native.takeUnhandled().slice(0, MOST_REPORTED)) {
    if (job.reason && reason === job.reason) continue;
    native.load("web/console.ts").console.error("A promise was rejected, and nothing awaited it:", reason);
  }
  job = { requests: new Map(), timers: new Map() };
}

function abandon(id: number, reason: unknown): void {
  native.abandon(id);
  job.requests.get(id)?.reject(reason);
}
