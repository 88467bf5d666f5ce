import assert from "node:assert/strict";
import { test } from "node:test";
import { check, formatSrt, parseSrt } from "../src/index.ts";

const SOURCE = "1\n00:00:01,000 --> 00:00:02,500\nHello.\n\n2\n01:02:03,004 --> 01:02:05,000\nTwo\nlines.\n";

test("cues are read", () => {
  assert.deepEqual(parseSrt(SOURCE), [
    { start: 1000, end: 2500, text: "Hello." },
    { start: 3_723_004, end: 3_725_000, text: "Two\nlines." },
  ]);
});

test("a file is written back as it was read", () => {
  assert.equal(formatSrt(parseSrt(SOURCE)), SOURCE);
});

test("a bad timecode is an error", () => {
  assert.throws(() => parseSrt("1\n00:61:00,000 --> 00:62:00,000\nHello."), SyntaxError);
});

test("problems are reported by cue", () => {
  const cues = [
    { start: 0, end: 2000, text: "a".repeat(43) },
    { start: 1000, end: 1000, text: "b" },
  ];
  assert.deepEqual(check(cues), ["cue 1 has a long line", "cue 2 has no duration", "cue 2 overlaps the one before"]);
});

test("either kind of line ending is read", () => {
  assert.deepEqual(parseSrt(SOURCE.replaceAll("\n", "\r\n")), parseSrt(SOURCE));
});

test("an empty file has no cues", () => {
  assert.deepEqual(parseSrt("\n"), []);
  assert.equal(formatSrt([]), "");
});

test("cues that touch do not overlap", () => {
  const cues = [
    { start: 0, end: 1000, text: "a".repeat(42) },
    { start: 1000, end: 2000, text: "b" },
  ];
  assert.deepEqual(check(cues), []);
});
