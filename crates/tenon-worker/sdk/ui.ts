// What an extension adds to a client, as an author registers it: views, shortcuts and flags.

import { callable, options, text, wrong } from "./arguments.ts";
import type { Contribution } from "./hooks.ts";
import * as native from "./native.js";

export function defineView(givenName: unknown, draw: unknown): Contribution {
  const name = text("the name of a view", givenName);
  return { name, contract: { name, definedAt: native.locate(new Error()) }, run: callable(`the view "${name}"`, draw) };
}

/** Gives its entry in the contract, which is all that there is to it. */
export function defineShortcut(givenKeys: unknown, command: unknown): object {
  const keys = text("the keys of a shortcut", givenKeys);
  return { keys, command: text(`the command of the shortcut "${keys}"`, command), definedAt: native.locate(new Error()) };
}

/** Likewise. */
export function defineFlag(givenName: unknown, given: unknown): object {
  const name = text("the name of a flag", givenName);
  const flag = options(`the flag "${name}"`, given, ["description", "default"]);
  if (typeof flag.default !== "string" && typeof flag.default !== "boolean") {
    throw wrong(`the default of the flag "${name}"`, "a string or a boolean", flag.default);
  }
  const description = text(`the description of the flag "${name}"`, flag.description);
  return { name, description, default: flag.default, definedAt: native.locate(new Error()) };
}
