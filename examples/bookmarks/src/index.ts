import { collection, defineExtension, refuse, s } from "tenon";

const Bookmark = s.object({ session: s.string(), url: s.string(), title: s.string() });
const Link = s.string({ description: "The link's address.", format: "uri", maxLength: 1000 });
const MOST_SHOWN = 100;
/** A prompt section that is over 16 KiB is left out, and a character can take three bytes. */
const PROMPT_CHARACTERS = 5000;

const bookmarks = defineExtension({
  state: {
    collections: {
      bookmarks: collection(Bookmark, { key: (mark) => [mark.session, mark.url], index: (mark) => mark.session }),
    },
  },
});

bookmarks.command("add", {
  description: "Keeps a link for this session, and says how many there are. Adding one again changes its title.",
  tool: "add_bookmark",
  input: s.object({ url: Link, title: s.optional(s.string({ description: "What is there.", maxLength: 200 })) }),
  output: s.object({ count: s.integer() }),
  transact({ url, title = url }, tx) {
    tx.state.bookmarks.put({ session: tx.session, url, title });
    return { count: tx.state.bookmarks.count({ index: tx.session }) };
  },
});

bookmarks.command("remove", {
  description: "Forgets a link.",
  input: s.object({ url: Link }),
  transact({ url }, tx) {
    if (!tx.state.bookmarks.delete([tx.session, url])) refuse("not_found", `${url} is not bookmarked.`);
  },
});

// It is read before each request, so the model knows the links even after the conversation has been compacted.
bookmarks.prompt("bookmarks", (ctx) => {
  const kept = ctx.read((db) => db.state.bookmarks.page({ index: db.session, limit: MOST_SHOWN }));
  if (kept.length === 0) return undefined;
  let section = "Links bookmarked in this session:";
  for (const { url, title } of kept) {
    const line = title === url ? `\n- ${url}` : `\n- ${url} (${title})`;
    if (section.length + line.length > PROMPT_CHARACTERS) return `${section}\n- and more`;
    section += line;
  }
  return section;
});

bookmarks.projection({
  schema: s.object({ count: s.integer(), bookmarks: s.array(Bookmark) }),
  read: ({ state, session }) => ({
    count: state.bookmarks.count({ index: session }),
    bookmarks: state.bookmarks.page({ index: session, limit: MOST_SHOWN }),
  }),
  present: ({ count, bookmarks: shown }) => ({
    chips: count === 0 ? [] : [{ text: count === 1 ? "1 bookmark" : `${count} bookmarks` }],
    rows: shown.map(({ url, title }) => ({
      id: url,
      title,
      actions: [{ label: "Remove", command: "remove", input: { url } }],
    })),
  }),
});

export default bookmarks;
