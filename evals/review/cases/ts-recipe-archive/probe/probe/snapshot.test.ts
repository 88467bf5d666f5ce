import assert from "node:assert/strict";
import { test } from "node:test";
import { RecipeBox } from "../src/box.ts";
import { fromJson, toJson } from "../src/snapshot.ts";

test("an archived recipe survives a snapshot", () => {
  const box = new RecipeBox();
  box.add({ slug: "pie", title: "Pie", serves: 4, ingredients: ["apple"] });
  box.archive("pie");
  assert.equal(fromJson(toJson(box)).get("pie").archived, true);
});
