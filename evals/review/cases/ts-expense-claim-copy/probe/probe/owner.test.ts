import assert from "node:assert/strict";
import { test } from "node:test";
import { copyClaim } from "../src/handlers.ts";
import { ClaimStore } from "../src/store.ts";

test("an employee cannot copy a colleague's claim", () => {
  const store = new ClaimStore();
  const { id } = store.create("e1", { purpose: "Hotel", cents: 9900, payoutAccount: "account-1" });
  assert.equal(copyClaim(store, "e2", id).status, 404);
});
