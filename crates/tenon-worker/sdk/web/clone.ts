// structuredClone.

type View = new (buffer: ArrayBufferLike, offset: number, length: number) => object;

const ERROR_CLASSES = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
const BOXES = [Boolean, Number, String, BigInt];

export function structuredClone<T>(value: T, options?: { transfer?: ArrayBuffer[] }): T {
  const transferred = [...(options?.transfer ?? [])];
  if (!transferred.every((buffer) => buffer instanceof ArrayBuffer))
    throw refusal("only an ArrayBuffer is transferable");
  const copy = clone(value, new Map());
  for (const buffer of transferred) buffer.transfer(0);
  return copy as T;
}

/** `copies` has each object met so far, so that what is shared stays shared, and a cycle stays a cycle. */
function clone(value: unknown, copies: Map<object, object>): unknown {
  if (typeof value === "function" || typeof value === "symbol") throw refusal(`a ${typeof value} could not be cloned`);
  if (typeof value !== "object" || value === null) return value;
  const known = copies.get(value);
  if (known) return known;

  const inner = (part: unknown): unknown => clone(part, copies);
  const keep = <T extends object>(copy: T): T => {
    copies.set(value, copy);
    return copy;
  };
  if (value instanceof Date) return keep(new Date(value.getTime()));
  if (value instanceof RegExp) return keep(new RegExp(value.source, value.flags));
  if (BOXES.some((box) => value instanceof box)) return keep(Object(value.valueOf()));
  if (value instanceof DOMException) return keep(new DOMException(value.message, value.name));
  if (value instanceof ArrayBuffer) {
    if (value.detached) throw refusal("a detached ArrayBuffer could not be cloned");
    return keep(value.slice(0));
  }
  if (ArrayBuffer.isView(value)) {
    const length = "length" in value ? Number(value.length) : value.byteLength;
    const Class = Reflect.get(globalThis, kindOf(value)) as View;
    return keep(new Class(inner(value.buffer) as ArrayBuffer, value.byteOffset, length));
  }
  if (value instanceof Map) {
    const copy = keep(new Map());
    for (const [key, item] of value) copy.set(inner(key), inner(item));
    return copy;
  }
  if (value instanceof Set) {
    const copy = keep(new Set());
    for (const item of value) copy.add(inner(item));
    return copy;
  }
  if (value instanceof Error) {
    const copy = keep(new (ERROR_CLASSES.find(({ name }) => name === value.name) ?? Error)(value.message));
    define(copy, "stack", value.stack, false);
    if (Object.hasOwn(value, "cause")) define(copy, "cause", inner(value.cause), false);
    return copy;
  }
  // Whatever else has a tag keeps its contents out of sight, as a promise or a URL does.
  if (!Array.isArray(value) && kindOf(value) !== "Object") throw refusal(`a ${kindOf(value)} could not be cloned`);
  const copy = keep(Array.isArray(value) ? Object.assign([], { length: value.length }) : {});
  for (const [key, item] of Object.entries(value)) define(copy, key, inner(item), true);
  return copy;
}

/** Assigning would take a key named `__proto__` for the prototype. */
function define(object: object, key: string, value: unknown, enumerable: boolean): void {
  Object.defineProperty(object, key, { value, enumerable, writable: true, configurable: true });
}

function kindOf(value: object): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

function refusal(message: string): DOMException {
  return new DOMException(message, "DataCloneError");
}
