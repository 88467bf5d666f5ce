// The versions whose stored files every later version has to open.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./programs.js";

export const RECORDED = join(ROOT, "test/fixtures/recorded");

/** Each release's commit, and the checksum of the fixtures that were recorded with it. */
export const RELEASED = {
  "0.1.0": { commit: "bc33875", checksum: "0049499c31a6cd712845f08f63ab97f8c758216d24d9417179208d854e56d430" },
  "0.2.0": { commit: "72307d5f", checksum: "4ae0e3ec4bf6f8d920c84d5455e82733114de994f1f86cfc565bcee86dfa1644" },
};

export function checksum(folder) {
  const hash = createHash("sha256");
  for (const path of readdirSync(folder, { recursive: true, encoding: "utf8" }).sort())
    if (statSync(join(folder, path)).isFile()) hash.update(`${path}\0`).update(readFileSync(join(folder, path)));
  return hash.digest("hex");
}
