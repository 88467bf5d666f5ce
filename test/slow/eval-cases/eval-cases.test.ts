import { dirname } from "node:path";
import { expect, test } from "vitest";
import { findProgram, lacks } from "../../support/programs.js";
import { createWorld } from "../../support/world.js";

test.skipIf(lacks("bwrap", "temporal", "go", "python3"))(
  "every case that ships passes its visible tests, and has probes that tell right from wrong",
  async () => {
    const world = await createWorld();
    try {
      const PATH = [world.bin, ...["go", "python3"].map((name) => dirname(findProgram(name))), "/usr/bin:/bin"].join(
        ":",
      );
      const { exitCode, json } = await world.json(["eval", "validate"], { env: { PATH } });
      const faulty = json.cases.filter(
        ({ kind, probes, problems }) => problems.length > 0 || (kind !== "triage" && probes === 0),
      );
      expect([faulty, exitCode, json.cases.length >= 40, world.model.turns]).toEqual([[], 0, true, []]);
    } finally {
      await world.close();
    }
  },
  1_500_000,
);
