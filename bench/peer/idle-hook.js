// The least that a hook in Node can do: it reads the event, and has no opinion.
import { readFileSync } from "node:fs";

JSON.parse(readFileSync(0, "utf8"));
