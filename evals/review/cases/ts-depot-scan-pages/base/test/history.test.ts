import assert from "node:assert/strict";
import { test } from "node:test";
import { history } from "../src/api.ts";
import { ScanLog } from "../src/log.ts";
import { upload } from "../src/upload.ts";

test("the history of a depot is newest first", () => {
  const log = new ScanLog();
  upload(log, "north", "2024-05-01 09:30,P2\n2024-05-01 08:00,P1\n");
  upload(log, "south", "2024-05-01 10:00,P3\n");
  assert.deepEqual(history(log, { depot: "north" }).body.scans, [
    { parcel: "P2", at: "2024-05-01T09:30:00.000Z" },
    { parcel: "P1", at: "2024-05-01T08:00:00.000Z" },
  ]);
});

test("an upload reports its size", () => {
  assert.equal(upload(new ScanLog(), "north", "2024-05-01 08:00,P1\r\n2024-05-01 08:05,P2\r\n"), 2);
});

test("an upload with a bad line records nothing", () => {
  const log = new ScanLog();
  assert.throws(() => upload(log, "north", "2024-05-01 08:00,P1\nnoise"), /unreadable scan/);
  assert.deepEqual(log.forDepot("north"), []);
});

test("the depot is required", () => {
  assert.equal(history(new ScanLog(), {}).status, 400);
});

test("a depot with no scans has an empty history", () => {
  const reply = history(new ScanLog(), { depot: "north" });
  assert.equal(reply.status, 200);
  assert.deepEqual(reply.body.scans, []);
});

test("an impossible time is unreadable", () => {
  assert.throws(() => upload(new ScanLog(), "north", "2024-05-01 25:00,P1"), /unreadable scan/);
});

test("an empty upload is accepted", () => {
  assert.equal(upload(new ScanLog(), "north", ""), 0);
});
