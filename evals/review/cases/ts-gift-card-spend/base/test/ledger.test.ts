import assert from "node:assert/strict";
import { test } from "node:test";
import { Ledger } from "../src/ledger.ts";
import { statement } from "../src/statement.ts";

test("the statement lists entries and the balance", () => {
  const ledger = new Ledger();
  ledger.issue("G1", 2000);
  ledger.topUp("G1", 550);
  assert.deepEqual(statement(ledger, "G1"), ["issue 20.00", "top-up 5.50", "balance 25.50"]);
});

test("a card is issued once", () => {
  const ledger = new Ledger();
  ledger.issue("G1", 2000);
  assert.throws(() => ledger.issue("G1", 100), { code: "duplicate-card" });
});

test("bad amounts and unknown cards are refused", () => {
  assert.throws(() => new Ledger().issue("G1", 0), { code: "bad-amount" });
  assert.throws(() => new Ledger().topUp("G9", 100), { code: "unknown-card" });
});

test("a refused top-up changes nothing", () => {
  const ledger = new Ledger();
  ledger.issue("G1", 2000);
  assert.throws(() => ledger.topUp("G1", -100), { code: "bad-amount" });
  assert.equal(ledger.balance("G1"), 2000);
});

test("cards are kept apart", () => {
  const ledger = new Ledger();
  ledger.issue("G1", 2000);
  ledger.issue("G2", 500);
  ledger.topUp("G2", 100);
  assert.deepEqual([ledger.balance("G1"), ledger.balance("G2")], [2000, 600]);
});
