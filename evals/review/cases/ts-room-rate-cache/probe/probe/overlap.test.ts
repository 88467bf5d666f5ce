import assert from "node:assert/strict";
import { test } from "node:test";
import { Rates } from "../src/rates.ts";

test("a read that overlaps an update does not bring the old rate back", async () => {
  let stored = 9000;
  let release = () => {};
  const gate = new Promise<void>((resolve) => (release = resolve));
  const store = {
    async read() {
      const seen = stored;
      await gate;
      return seen;
    },
    async write(_roomType: string, cents: number) {
      stored = cents;
    },
  };
  const rates = new Rates(store, () => 0);
  const early = rates.nightly("double");
  await rates.setRate("double", 9500);
  release();
  await early;
  assert.equal(await rates.nightly("double"), 9500);
});
