import assert from "node:assert/strict";
import { test } from "node:test";
import { createClaim, showClaim } from "../src/handlers.ts";
import { ClaimStore } from "../src/store.ts";

const details = { purpose: "Train fare", cents: 4200, payoutAccount: "account-1" };

test("a new claim is a draft", () => {
  const store = new ClaimStore();
  assert.equal(createClaim(store, "e1", details).status, 201);
  assert.deepEqual(showClaim(store, "e1", 1).body, { id: 1, employee: "e1", state: "draft", details });
});

test("invalid details are refused", () => {
  for (const input of [null, { ...details, cents: 0 }, { ...details, purpose: " " }]) {
    assert.equal(createClaim(new ClaimStore(), "e1", input).status, 400);
  }
});

test("a claim is hidden from other employees", () => {
  const store = new ClaimStore();
  createClaim(store, "e1", details);
  assert.equal(showClaim(store, "e2", 1).status, 404);
});

test("extra fields in the input are ignored", () => {
  const store = new ClaimStore();
  createClaim(store, "e1", { ...details, employee: "e2", state: "submitted" });
  assert.deepEqual(store.get(1), { id: 1, employee: "e1", state: "draft", details });
});

test("an unknown claim is not found", () => {
  assert.equal(showClaim(new ClaimStore(), "e1", 1).status, 404);
});
