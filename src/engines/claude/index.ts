import { isMapping } from "../../lib/mapping.js";
import type { Engine } from "../engine.js";
import { buildCommand, buildInputWithImages, PROGRAM, parse } from "./cli.js";

export const claude: Engine = {
  program: PROGRAM,
  stateFolder: ".claude",
  transcriptFolder: ".claude/projects",
  loadLogin: async () => (await import("./login.js")).claudeLogin,
  buildCommand,
  buildInputWithImages,
  parse,

  api: {
    requests: ["POST /v1/messages", "POST /v1/messages/count_tokens"],
    unbilledPaths: ["/v1/messages/count_tokens"],
    keyCheck: { path: "/v1/models", headers: { "anthropic-version": "2023-06-01" } },
    vendor: "anthropic",
    flavor: "default",
    pointRelease: /^(claude-[a-z]+-\d+)(-)(\d\d?)$/,

    readUsage(event) {
      const { usage, model } = isMapping(event.message) ? event.message : event;
      return { usage, model, isFinal: event.type !== "message_start" };
    },
  },
};
