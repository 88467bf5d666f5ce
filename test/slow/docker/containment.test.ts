import { describe, inject } from "vitest";
import { containmentContract } from "../../support/containment.js";
import { lacks } from "../../support/programs.js";

describe.skipIf(lacks("dockerd", "gitea", "temporal"))("a hostile coder under Docker", () => {
  containmentContract(() => ({ env: { DOCKER_HOST: inject("dockerHost") }, flags: ["--image", "story-test"] }));
});
