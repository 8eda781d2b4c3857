// Finds credentials by their shape. One that has none, or that a command has encoded, gets through.

export const PLACEHOLDER = "[secret withheld]";

// None starts with \b: in a JSON result a line break is written `\n`, and that `n` would join the token.
const SECRETS: RegExp[] = [
  // A key that is cut off has no end mark, and is withheld to the end of the text.
  /-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)/g,
  /(?:AKIA|ASIA)[A-Z0-9]{16}\b/g, // AWS
  /gh[opsur]_[A-Za-z0-9]{36,}|github_pat_\w{40,}/g, // GitHub
  /sk-(?:ant|proj)-[\w-]{32,}/g, // Anthropic and OpenAI
  /xox[abprs]-[A-Za-z0-9-]{20,}/g, // Slack
];
const PASSWORD_IN_URL = /(:\/\/[^\s:/@"]*:)[^\s/@"]+@/g;

export function redact(text: string): string {
  const redacted = SECRETS.reduce((rest, secret) => rest.replace(secret, PLACEHOLDER), text);
  return redacted.replace(PASSWORD_IN_URL, `$1${PLACEHOLDER}@`);
}
