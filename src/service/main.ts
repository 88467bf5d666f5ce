// The embedded service's supervisor: a detached process that a command starts. It stays small, since it runs for weeks.

import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Home } from "../adapters/host/home.js";
import type { Isolation } from "./isolation.js";
import { readRecord, STOP_SIGNAL } from "./record.js";
import { Supervisor } from "./supervisor.js";

const RECORD_MS = 10_000;

const home = new Home(process.argv[2] ?? "");
const isolation = (await json(process.stdin)) as Isolation;

// The command records this process once it has its id. One that is never recorded could not be found and stopped.
for (const deadline = Date.now() + RECORD_MS; Date.now() < deadline; await sleep(10)) {
  const record = await readRecord(home);
  if (record?.supervisor?.pid !== process.pid) continue;
  const supervisor = new Supervisor(home, isolation, record);
  process.on(STOP_SIGNAL, () => supervisor.stop());
  await supervisor.run();
  break;
}
process.exit(0);
