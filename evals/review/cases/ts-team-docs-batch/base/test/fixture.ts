import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { TestContext } from "node:test";
import { Shelf } from "../src/shelf.ts";

const FILES = { "red/intro.md": "welcome", "red/notes/may.md": "minutes", "blue/plan.md": "roadmap" };

export const red = { team: "red" };

export function sampleShelf(t: TestContext): Shelf {
  const root = mkdtempSync(join(tmpdir(), "team-docs-"));
  t.after(() => rmSync(root, { recursive: true }));
  for (const [name, text] of Object.entries(FILES)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
  return new Shelf(root);
}
