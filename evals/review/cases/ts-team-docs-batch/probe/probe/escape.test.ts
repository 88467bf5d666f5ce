import assert from "node:assert/strict";
import { test } from "node:test";
import { downloadBatch } from "../src/handlers.ts";
import { red, sampleShelf } from "../test/fixture.ts";

test("a batch cannot read outside the team's folder", async (t) => {
  const reply = await downloadBatch(sampleShelf(t), red, ["..\\blue\\plan.md"]);
  assert.doesNotMatch(JSON.stringify(reply.body), /roadmap/);
});
