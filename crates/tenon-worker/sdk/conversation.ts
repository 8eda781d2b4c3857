// Messages and results cross to the host as JSON, with images in Base64. Authors see bytes.

import { isRecord, mistake } from "./arguments.ts";
import { job } from "./job.ts";
import * as native from "./native.js";

/** A conversation is long and most handlers never look at it, so an event's is fetched when it is first read. */
export function withMessagesOnDemand(event: unknown): unknown {
  if (!isRecord(event) || event.messages !== null) return event;
  const own = job;
  const set = (value: unknown): unknown => {
    Reflect.defineProperty(event, "messages", { value, writable: true });
    return value;
  };
  const get = (): unknown => {
    if (own !== job) throw mistake("this event's call has ended", "read `messages` inside the handler");
    return set(withBytes({ messages: native.ask("the request", { eventMessages: {} }).value }).messages);
  };
  return Object.defineProperty(event, "messages", { get, set });
}

/** Decodes, in place, the images of an event's or a request's `messages` and `result`. */
export function withBytes<T>(event: T): T {
  if (!isRecord(event)) return event;
  for (const holder of [event.result, ...(Array.isArray(event.messages) ? event.messages : [])]) {
    if (!isRecord(holder) || !Array.isArray(holder.images)) continue;
    for (const image of holder.images) image.data = Uint8Array.fromBase64(image.data);
  }
  return event;
}

/** A copy whose `messages` can be sent. Whatever else is wrong with them is for the host to say. */
export function withBase64(value: unknown): unknown {
  if (!isRecord(value) || !Array.isArray(value.messages)) return value;
  const messages = value.messages.map((message: unknown) =>
    isRecord(message) && Array.isArray(message.images) ? { ...message, images: message.images.map(encode) } : message,
  );
  return { ...value, messages };
}

function encode(image: unknown): unknown {
  return isRecord(image) && image.data instanceof Uint8Array ? { ...image, data: image.data.toBase64() } : image;
}
