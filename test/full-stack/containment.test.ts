import { describe } from "vitest";
import { containmentContract } from "../support/containment.js";
import { lacks } from "../support/programs.js";

describe.skipIf(lacks("bwrap", "gitea", "temporal"))("a hostile coder under bubblewrap", () => {
  containmentContract(() => ({ env: {}, flags: ["--sandbox", "bwrap"] }));
});
