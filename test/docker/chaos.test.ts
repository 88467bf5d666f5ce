// The short form of `npm run chaos`.
import { afterAll, beforeAll, describe, inject, test } from "vitest";
import { chaos } from "../chaos/chaos.js";
import { startGitea } from "../support/gitea.js";
import { lacks } from "../support/programs.js";

describe.skipIf(lacks("gitea", "temporal", "bwrap"))("a story that is killed at random points reaches one PR", () => {
  let gitea;
  beforeAll(async () => {
    gitea = await startGitea();
  });
  afterAll(() => gitea?.close());

  test.concurrent("under bubblewrap", async ({ expect }) => {
    expect((await chaos({ gitea, seed: 2, kills: 3 })).kills).toHaveLength(3);
  });

  test.skipIf(lacks("dockerd")).concurrent("under Docker", async ({ expect }) => {
    expect((await chaos({ gitea, dockerHost: inject("dockerHost"), seed: 3, kills: 3 })).kills).toHaveLength(3);
  });
});
