// setTimeout and setInterval. A timer belongs to the job that set it.

import { wrong } from "../arguments.ts";
import { job } from "../job.ts";
import * as native from "../native.js";

const LONGEST_DELAY = 2 ** 31 - 1;

/** Ids are never reused, so that one kept from an earlier call clears nothing. */
let lastId = 0;

export function setTimeout<A extends unknown[]>(
  callback: (...values: A) => void,
  delay?: number,
  ...values: A
): number {
  return start(callback, delay, values, false);
}

export function setInterval<A extends unknown[]>(
  callback: (...values: A) => void,
  delay?: number,
  ...values: A
): number {
  return start(callback, delay, values, true);
}

export function clearTimeout(id: number | undefined): void {
  if (job.timers.delete(Number(id))) native.clearTimer(Number(id));
}

export { clearTimeout as clearInterval };

function start<A extends unknown[]>(
  callback: (...values: A) => void,
  given: unknown,
  values: A,
  repeats: boolean,
): number {
  if (typeof callback !== "function") throw wrong("the callback of a timer", "a function", callback);
  const id = ++lastId;
  const delay = Math.min(Math.max(Math.ceil(Number(given)) || 0, repeats ? 1 : 0), LONGEST_DELAY);
  job.timers.set(id, () => {
    if (repeats) native.setTimer(id, delay);
    else job.timers.delete(id);
    callback(...values);
  });
  native.setTimer(id, delay);
  return id;
}
