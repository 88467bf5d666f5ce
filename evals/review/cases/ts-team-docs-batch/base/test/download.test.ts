import assert from "node:assert/strict";
import { test } from "node:test";
import { download } from "../src/handlers.ts";
import { red, sampleShelf } from "./fixture.ts";

test("either client's spelling finds a document", async (t) => {
  const shelf = sampleShelf(t);
  for (const name of ["notes/may.md", "notes\\may.md"]) {
    assert.deepEqual((await download(shelf, red, name)).body, { name: "notes/may.md", text: "minutes" });
  }
});

test("a team sees only its own documents", async (t) => {
  const shelf = sampleShelf(t);
  assert.equal((await download(shelf, red, "plan.md")).status, 404);
  assert.equal((await download(shelf, red, "../blue/plan.md")).status, 400);
});

test("a session is required", async (t) => {
  assert.equal((await download(sampleShelf(t), undefined, "intro.md")).status, 401);
});

test("a folder is not a document", async (t) => {
  assert.equal((await download(sampleShelf(t), red, "notes")).status, 404);
});
