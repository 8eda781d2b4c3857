// Cuts and hashes text.

/** As `slice`, but a cut inside a surrogate pair moves to before it, since half of one cannot be stored. */
export function cut(text: string, start: number, end: number = text.length): string {
  const whole = (at: number): number => ((text.codePointAt(at - 1) ?? 0) > 0xffff ? at - 1 : at);
  return text.slice(whole(Math.max(start, 0)), whole(end));
}

/** Keeps `room` characters, from the start and the end. The end gets more: that is where a log says how it went. */
export function shorten(text: string, room: number): string {
  if (text.length <= room) return text;
  const head = Math.floor(room / 3);
  return `${cut(text, 0, head)}\n[...]\n${cut(text, text.length - (room - head))}`;
}

export function linesOf(text: string): string[] {
  return (text.endsWith("\n") ? text.slice(0, -1) : text).split("\n");
}

export async function sha256(text: string): Promise<string> {
  const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return Array.from(new Uint8Array(hash), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
