import assert from "node:assert/strict";
import { test } from "node:test";
import { A, B, C, club, spring } from "./club.ts";

test("every reader gets the issue, with the footer", () => {
  const { mailer, outbox } = club();
  assert.deepEqual(mailer.send(spring).sent, [A, B, C]);
  assert.match(outbox[0].text, /unsubscribe/);
});

test("one failure does not stop the others", () => {
  const { mailer, down } = club();
  down.add(B);
  assert.deepEqual(mailer.send(spring), { sent: [A, C], failed: [B] });
});

test("a reader who left gets nothing", () => {
  const { mailer, readers } = club();
  readers.unsubscribe(" A@example.org");
  assert.deepEqual(mailer.send(spring).sent, [B, C]);
});
