/** A log of 1,500 lines. The 700th is out of reach of a digest's start and end. */
export function log(middle = "error: cannot find libfoo (v1.2)") {
  const lines = Array.from({ length: 1500 }, (_, index) => (index === 699 ? middle : `compiling unit ${index + 1}`));
  return `${lines.join("\n")}\n`;
}

export function idIn(digest) {
  return digest.match(/output ([0-9a-f]{12})/)[1];
}

export async function ask(session, prompt) {
  await session.send(prompt);
  return (await session.settle()).text;
}
