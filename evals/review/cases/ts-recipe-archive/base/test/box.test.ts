import assert from "node:assert/strict";
import { test } from "node:test";
import { printIndex } from "../src/print.ts";
import { search } from "../src/search.ts";
import { fromJson, toJson } from "../src/snapshot.ts";
import { sampleBox, slugs } from "./sample.ts";

test("the index is in title order", () => {
  assert.equal(printIndex(sampleBox()), "Dal (serves 6)\nPumpkin soup (serves 8)");
});

test("search looks at ingredients", () => {
  assert.deepEqual(slugs(search(sampleBox(), "Lentil")), ["dal"]);
});

test("a removed recipe is gone", () => {
  const box = sampleBox();
  box.remove("dal");
  assert.throws(() => box.get("dal"), /unknown recipe/);
});

test("a box can be saved and loaded", () => {
  const box = sampleBox();
  assert.deepEqual(fromJson(toJson(box)).list(), box.list());
});
