// The config and the state, and the SDK's types as they follow from those.

import { collection, s, type Context, type Extension, type Infer, type Snapshot, type Transaction } from "tenon";

export const Config = s.object({
  digestAbove: s.integer({
    description: "A result with more characters than this is stored, and the model gets a digest.",
    minimum: 4000,
    default: 16_000,
  }),
  mostOutputs: s.integer({
    description: "How many outputs are kept, for all sessions together. The oldest make room.",
    minimum: 1,
    maximum: 200,
    default: 100,
  }),
  replayMinutes: s.integer({
    description: "How long an answer is given again for the very same request. With 0 none is.",
    minimum: 0,
    maximum: 24 * 60,
    default: 60,
  }),
});

export const Output = s.object({
  order: s.integer({ description: "Higher is newer." }),
  session: s.string(),
  id: s.string({ description: "The start of the text's hash." }),
  source: s.string(),
  lines: s.integer(),
});
export type Output = Infer<typeof Output>;

const Chunk = s.object({ session: s.string(), id: s.string(), place: s.integer(), text: s.string() });
const OpenRequest = s.object({ session: s.string(), step: s.string(), fingerprint: s.string() });
const Answer = s.object({ fingerprint: s.string(), text: s.string(), expiresAt: s.number() });

export const collections = {
  // The text is in chunks of its own, so that listing outputs reads none of it.
  outputs: collection(Output, { key: (output) => output.order, index: (output) => output.session }),
  chunks: collection(Chunk, { key: (chunk) => [chunk.session, chunk.id, chunk.place] }),
  openRequests: collection(OpenRequest, { key: (request) => request.session }),
  answers: collection(Answer, { key: (answer) => answer.fingerprint }),
};

export type Keeper = Extension<Infer<typeof Config>, typeof collections>;
export type KeeperContext = Context<Infer<typeof Config>, typeof collections>;
export type KeeperSnapshot = Snapshot<Infer<typeof Config>, typeof collections>;
export type KeeperTransaction = Transaction<Infer<typeof Config>, typeof collections>;
