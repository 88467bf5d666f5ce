// The embedded service's watchdog: a detached process that a command starts. It stays small, since it runs for weeks.

import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Home } from "../host/home.js";
import type { Isolation } from "./isolation.js";
import { readRecord, STOP_SIGNAL } from "./record.js";
import { Watchdog } from "./watchdog.js";

const RECORD_MS = 10_000;

const home = new Home(process.argv[2] ?? "");
const isolation = (await json(process.stdin)) as Isolation;

// Wait for the command that started this process to record it. Without a record it could never be found and stopped.
for (const deadline = Date.now() + RECORD_MS; Date.now() < deadline; await sleep(10)) {
  const record = await readRecord(home);
  if (record?.watchdog?.pid !== process.pid) continue;
  const watchdog = new Watchdog(home, isolation, record);
  process.on(STOP_SIGNAL, () => watchdog.stop());
  await watchdog.run();
  break;
}
process.exit(0);
