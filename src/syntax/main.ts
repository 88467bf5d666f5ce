// The parser's process. It answers each request from `parser-process.ts` with one message.

import { parseAndSearch } from "./parser.js";
import type { SearchRequest } from "./rules/search.js";

process.on("message", async (request: SearchRequest) => process.send?.(await parseAndSearch(request)));
// An ordinary exit would wait for a parse that is still running.
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
process.send?.("ready");
