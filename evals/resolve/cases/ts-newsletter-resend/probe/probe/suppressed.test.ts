import assert from "node:assert/strict";
import { test } from "node:test";
import { A, B, C, issue, setup } from "./setup.ts";

test("a resend skips an address that was suppressed after it failed", () => {
  const { readers, mailer, got, down } = setup(A, B);
  mailer.send(issue);
  down.clear();
  readers.suppress(A);
  const { sent, failed } = mailer.resend("one");
  assert.deepEqual(got, [C, B]);
  assert.deepEqual([sent, failed], [[B], []]);
});
