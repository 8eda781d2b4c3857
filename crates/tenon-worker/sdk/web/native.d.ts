// What `src/run/web.rs` provides.

export type UrlPart =
  "protocol" | "username" | "password" | "host" | "hostname" | "port" | "pathname" | "search" | "hash";
export type UrlParts = Record<UrlPart | "href" | "origin", string>;

export function parseUrl(input: string, base: string | undefined): UrlParts | undefined;
export function changeUrl(href: string, part: UrlPart, value: string): UrlParts;
export function parseQuery(query: string): [string, string][];
export function serializeQuery(pairs: [string, string][]): string;

/** Gives nothing for bytes that a fatal decoder refuses. After that, or after `last`, a new stream starts. */
export type Decode = (bytes: Uint8Array, last: boolean) => string | undefined;
export function encodingName(label: string): string | undefined;
export function newDecoder(label: string, fatal: boolean, keepByteOrderMark: boolean): Decode | undefined;

export function digest(algorithm: string, data: Uint8Array): Uint8Array<ArrayBuffer> | undefined;
export function randomBytes(length: number): Uint8Array;
