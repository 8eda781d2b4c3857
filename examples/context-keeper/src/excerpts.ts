// Picks parts out of a text. Each is bounded, however long the text or one of its lines is.

import { cut, linesOf } from "./text.ts";

const MATCH_CHARACTERS = 200;
const SLICE_CHARACTERS = 8000;

/** The first `most` lines that match, each as line:column:text, and a note if there are more. */
export function search(text: string, pattern: RegExp, most: number): string[] {
  const shown: string[] = [];
  let matches = 0;
  linesOf(text).forEach((line, index) => {
    const at = line.search(pattern);
    if (at < 0 || ++matches > most) return;
    const start = Math.max(0, Math.min(at - MATCH_CHARACTERS / 4, line.length - MATCH_CHARACTERS));
    shown.push(`${index + 1}:${at + 1}:${cut(line, start, start + MATCH_CHARACTERS)}`);
  });
  return matches > most ? [...shown, `[${matches - most} more lines match.]`] : shown;
}

/** Up to `count` lines from a line and column, which count from 1. If they are too long, it says where to go on. */
export function slice(lines: string[], line: number, column: number, count: number): string {
  const [first = "", ...rest] = lines.slice(line - 1, line - 1 + count);
  const wanted = [cut(first, column - 1), ...rest].join("\n");
  if (wanted.length <= SLICE_CHARACTERS) return wanted;

  const shown = cut(wanted, 0, SLICE_CHARACTERS);
  const breaks = shown.split("\n").length - 1;
  const nextColumn = breaks === 0 ? column + shown.length : shown.length - shown.lastIndexOf("\n");
  return `${shown}\n[Cut. Go on at line ${line + breaks}, column ${nextColumn}.]`;
}
