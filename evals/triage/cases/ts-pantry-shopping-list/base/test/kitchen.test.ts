import assert from "node:assert/strict";
import { test } from "node:test";
import { Cookbook } from "../src/cookbook.ts";
import { Pantry } from "../src/pantry.ts";

test("a recipe's items are stored in lower case", () => {
  const book = new Cookbook();
  book.add({ title: "Porridge", serves: 2, ingredients: [{ item: " Oats", grams: 100 }] });
  assert.deepEqual(book.get("Porridge").ingredients, [{ item: "oats", grams: 100 }]);
});

test("an unknown recipe is refused", () => {
  assert.throws(() => new Cookbook().get("Soup"), RangeError);
});

test("a recipe is replaced by one of the same title", () => {
  const book = new Cookbook();
  book.add({ title: "Porridge", serves: 2, ingredients: [{ item: "oats", grams: 100 }] });
  book.add({ title: "Porridge", serves: 4, ingredients: [{ item: "oats", grams: 180 }] });
  assert.equal(book.get("Porridge").serves, 4);
});

test("an item needs a name", () => {
  assert.throws(() => new Pantry().stock("  ", 100), RangeError);
});

test("there is none of what was never stocked", () => {
  assert.equal(new Pantry().amount("flour"), 0);
});

test("stock adds up", () => {
  const pantry = new Pantry();
  pantry.stock("Rice", 500);
  pantry.stock("rice", 250);
  assert.equal(pantry.amount("RICE"), 750);
});

test("no more is used than there is", () => {
  const pantry = new Pantry();
  pantry.stock("rice", 100);
  assert.throws(() => pantry.use("rice", 101), RangeError);
  pantry.use("rice", 40);
  assert.equal(pantry.amount("rice"), 60);
});
