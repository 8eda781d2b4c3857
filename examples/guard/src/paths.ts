// Compares paths. The host has already resolved the links and `..` in those of a call.

/** The first of `paths` that is one of `places`, or lies below one. Each is absolute, or relative to the workspace. */
export function findWithin(paths: string[], places: string[], workspace: string): string | undefined {
  const prefixes = places.map((place) => comparable(place, workspace));
  return paths.find((path) => prefixes.some((prefix) => comparable(path, workspace).startsWith(prefix)));
}

/** It ends in a slash, so that `dist` does not cover `distance`, and is in lower case, as some file systems fold it. */
function comparable(path: string, workspace: string): string {
  const absolute = path.startsWith("/") ? path : `${workspace}/${path}`;
  const parts = absolute.split("/").filter((part) => part !== "" && part !== ".");
  return ["", ...parts, ""].join("/").toLowerCase();
}
