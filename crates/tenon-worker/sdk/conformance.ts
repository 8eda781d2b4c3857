// For `tsc` alone, and not embedded: it holds the implementation to what `tenon.d.ts` promises.

import type * as sdk from "./index.ts";
import type { Lazy } from "./native.js";
import type * as testing from "./test/index.ts";

type Conforms<Actual extends Declared, Declared> = Actual;
/** The exports of a module that share a name with a global. */
type GlobalsOf<Module> = Pick<typeof globalThis, keyof Module & keyof typeof globalThis>;
type AreGlobals = { [File in keyof Lazy]: Lazy[File] extends GlobalsOf<Lazy[File]> ? true : File }[keyof Lazy];

export type Checks = [
  Conforms<typeof sdk, typeof import("tenon")>,
  Conforms<typeof testing, typeof import("tenon/test")>,
  Conforms<AreGlobals, true>,
];
