// The short form of `npm run chaos`.
import { afterAll, beforeAll, describe, inject, test } from "vitest";
import { chaos } from "../../chaos/chaos.js";
import { startGitea } from "../../support/gitea.js";
import { lacks } from "../../support/programs.js";

describe.skipIf(lacks("gitea", "temporal", "bwrap"))(
  "stories that are killed at random points each reach one PR",
  () => {
    let gitea;
    beforeAll(async () => {
      gitea = await startGitea();
    });
    afterAll(() => gitea?.close());

    test.concurrent("under bubblewrap", async ({ expect }) => {
      expect((await chaos({ gitea, seed: 2, kills: 4, sideBySide: 2 })).kills).toHaveLength(4);
    });

    test.skipIf(lacks("dockerd")).concurrent("under Docker", async ({ expect }) => {
      expect(
        (await chaos({ gitea, dockerHost: inject("dockerHost"), seed: 3, kills: 4, sideBySide: 2 })).kills,
      ).toHaveLength(4);
    });
  },
);
