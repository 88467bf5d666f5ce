import { isMapping } from "../../lib/mapping.js";
import type { Engine } from "../engine.js";
import { buildCommand, PROGRAM, parse } from "./cli.js";

export const codex: Engine = {
  program: PROGRAM,
  stateFolder: ".codex",
  transcriptFolder: ".codex",
  loadLogin: async () => (await import("./login.js")).codexLogin,
  buildCommand,
  parse,

  api: {
    requests: ["POST /responses", "POST /responses/compact", "GET /models"],
    unbilledPaths: [],
    keyCheck: { path: "/models" },
    vendor: "openai",
    flavor: "responses",
    pointRelease: /^(gpt-\d+)(\.)(\d\d?)(-[a-z]+)?$/,

    readUsage(event) {
      const { usage, model, service_tier: serviceTier } = isMapping(event.response) ? event.response : event;
      return { usage, model, serviceTier, isFinal: true };
    },

    // ChatGPT's backend offers each model only to a recent enough version of codex.
    restoreHeaders: ({ userAgent, model, access }) => ({
      version: /^\w+\/(\d\S*)/.exec(userAgent ?? "")?.[1],
      "x-codex-routing-hint": access.login && model && `model=${model}`,
    }),
  },
};
