// How soon the daemon starts a ready task among a thousand that are open, and whether its memory grows with events.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { configure, inHand, startDaemon } from "../support/daemon.js";
import { eventually } from "../support/http.js";
import { startLithos } from "../support/lithos.js";
import { provision } from "../support/programs.js";
import { approving } from "../support/script.js";
import { createWorld } from "../support/world.js";

const OPEN = 1000;
const MINUTES = Number(process.argv[2] ?? 5);

await Promise.all(["temporal", "bwrap"].map(provision));
const lithos = await startLithos();
const world = await createWorld({ label: "bench" });
const projects = ["demo", "full"].map((slug) => `[projects.${slug}]\nrepo = "${world.repo()}"`).join("\n");
configure(world, `[orchestrator]\nlithos_url = "${lithos.url}"\n${projects}`);
// All of them are ready, and wait behind their project's open PR, so every pass reads and sorts them.
lithos.call("task_create", {
  title: "Awaiting merge",
  task_type: "gate",
  metadata: { gate_type: "pr", project: "full" },
});
const waiting = Array.from({ length: OPEN }, () =>
  lithos.addStory({ description: "Words. ".repeat(300), metadata: { project: "full" } }),
);
world.script(approving());
const daemon = await startDaemon(world, ["--review-profile", "minimal", "--test-command", "true"]);
try {
  await daemon.logged({ event: "held" });
  for (let count = 1; count <= 5; count++) {
    await sleep(2000);
    const began = performance.now();
    const since = () => `${((performance.now() - began) / 1000).toFixed(1)} s`;
    const id = lithos.addStory();
    await eventually(() => lithos.claimsOf(id).length > 0);
    const claimed = since();
    await eventually(() => world.model.turns.length === count);
    console.log(`claimed after ${claimed}; the coder's first request after ${since()}`);
    lithos.call("task_complete", { task_id: (await eventually(() => lithos.gateOf(id, "Needs human"))).id });
    await eventually(() => inHand(world).length === 0);
  }

  const resident = (pid) => Math.round(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1] / 1024);
  for (let minute = 1, events = 0; minute <= MINUTES; minute++) {
    const samples = [];
    for (const until = Date.now() + 60_000; Date.now() < until; await sleep(50)) {
      lithos.call("task_update", { task_id: waiting[events++ % OPEN], metadata: {} });
      samples.push(resident(daemon.pid));
    }
    console.log(
      `minute ${minute}, ${events} events: the daemon has ${Math.min(...samples)} to ${Math.max(...samples)} MB`,
    );
  }
} finally {
  await daemon.end();
  await Promise.all([world.close(), lithos.close()]);
}
