import { defineExtension } from "tenon";
import { addCompaction } from "./compaction.ts";
import { addDigests } from "./digests.ts";
import { addPanel } from "./panel.ts";
import { addReplay } from "./replay.ts";
import { collections, Config } from "./schema.ts";
import { addTools } from "./tools.ts";

const keeper = defineExtension({ config: Config, state: { collections } });

addDigests(keeper);
addTools(keeper);
addReplay(keeper);
addCompaction(keeper);
addPanel(keeper);

export default keeper;
