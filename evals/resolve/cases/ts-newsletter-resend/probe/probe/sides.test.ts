import assert from "node:assert/strict";
import { test } from "node:test";
import { A, B, C, issue, setup } from "./setup.ts";

test("a send skips a suppressed address, which stays subscribed", () => {
  const { readers, mailer, got } = setup();
  readers.suppress(A);
  mailer.send(issue);
  assert.deepEqual(got, [B, C]);
  assert.deepEqual(readers.all(), [A, B, C]);
});

test("a resend reaches missed subscribers once", () => {
  const { readers, mailer, got, down } = setup(A, B);
  mailer.send(issue);
  down.clear();
  readers.unsubscribe(B);
  mailer.resend("one");
  mailer.resend("one");
  assert.deepEqual(got, [C, A]);
});
