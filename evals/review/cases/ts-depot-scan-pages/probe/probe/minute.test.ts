import assert from "node:assert/strict";
import { test } from "node:test";
import { history } from "../src/api.ts";
import { ScanLog } from "../src/log.ts";
import { upload } from "../src/upload.ts";

test("scans from one minute are all returned across pages", () => {
  const log = new ScanLog();
  upload(log, "north", "2024-05-01 08:00,A\n2024-05-01 08:01,B\n2024-05-01 08:01,C\n2024-05-01 08:01,D\n");
  const seen: string[] = [];
  let cursor: string | undefined;
  for (let pages = 0; pages < 10; pages++) {
    const { body } = history(log, { depot: "north", limit: "2", cursor });
    seen.push(...(body.scans ?? []).map((scan) => scan.parcel));
    if (!body.next) break;
    cursor = body.next;
  }
  assert.deepEqual(seen.sort(), ["A", "B", "C", "D"]);
});
