import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { accept, queued } from "../src/jobs.ts";
import { type Order, quote } from "../src/quote.ts";

const order: Order = { product: "flyer", copies: 100, day: "2024-04-01" };

test("long runs get the bulk price", () => {
  assert.equal(quote(order).cents, 2450);
  assert.equal(quote({ ...order, copies: 500 }).cents, 5750);
});

test("an order has at least one copy", () => {
  assert.throws(() => quote({ ...order, copies: 0 }), RangeError);
});

test("an accepted job is queued with its payment date", (t) => {
  const folder = mkdtempSync(join(tmpdir(), "print-shop-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const file = join(folder, "jobs.jsonl");
  accept(file, order, quote(order));
  assert.deepEqual(queued(file), [{ ...order, cents: 2450, payBy: "2024-04-15" }]);
});

test("posters have their own prices", () => {
  assert.equal(quote({ ...order, product: "poster", copies: 10 }).cents, 3650);
  assert.equal(quote({ ...order, product: "poster", copies: 500 }).cents, 96250);
});
