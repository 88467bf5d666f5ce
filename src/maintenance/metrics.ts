import { once } from "node:events";
import { createServer } from "node:http";
import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { CODER, getAnsweringModel } from "../engines/rules/agents.js";
import { getErrorMessage, InputError } from "../lib/errors.js";
import type { Observer } from "../run/context.js";

const SECONDS = [0.01, 0.1, 1, 5, 15, 60, 180, 600, 1800, 3600];

/** Serves a worker's Prometheus metrics at `/metrics`. `statuses` returns the status of each run on this host. */
export async function serveMetrics(
  address: string,
  host: string,
  statuses: () => Promise<string[]>,
): Promise<Observer> {
  const registry = new Registry();
  registry.setDefaultLabels({ host });
  collectDefaultMetrics({ register: registry });
  const define = (name: string, help: string, ...labelNames: string[]) => ({
    name: `story_develop_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  new Gauge({
    ...define("runs", "The runs in the state directory", "status"),
    async collect() {
      const all = await statuses();
      this.reset();
      for (const status of all) this.inc({ status });
    },
  });
  const turns = new Histogram({
    ...define("turn_seconds", "How long a try at a turn took", "role", "tool"),
    buckets: SECONDS,
  });
  const cost = new Counter(define("cost_usd_total", "What turns cost, where that is known", "tool", "model"));
  const failures = new Counter(define("failed_tries_total", "Tries at a turn that failed", "class"));
  const retries = new Counter(define("retries_total", "Activities that were begun again", "activity"));
  const waits = new Histogram({
    ...define("queue_wait_seconds", "How long an activity waited for a slot", "queue"),
    buckets: SECONDS,
  });

  const server = createServer(({ url }, response) => {
    if (url?.split("?")[0] !== "/metrics") return void response.writeHead(404).end();
    registry.metrics().then(
      (text) => response.writeHead(200, { "content-type": registry.contentType }).end(text),
      () => response.writeHead(500).end(),
    );
  }).unref();
  const [, name = "", port] = /^\[?(.*?)\]?:(\d+)$/.exec(address) ?? [];
  try {
    await once(server.listen(Number(port), name), "listening");
  } catch (error) {
    throw new InputError(`Metrics cannot be served at ${address}: ${getErrorMessage(error)}. Change worker.metrics.`);
  }

  return {
    began({ type, queue, attempt, waitedMs }) {
      waits.observe({ queue: queue.replace(/.*\./, "") }, waitedMs / 1000);
      if (attempt > 1) retries.inc({ activity: type });
    },
    recorded(step) {
      if (step.kind !== "turn") return;
      const { role, tool, outcome } = step;
      turns.observe({ role: role === CODER ? role : "reviewer", tool }, step.seconds);
      cost.inc({ tool, model: getAnsweringModel(step) }, step.costUsd ?? 0);
      if (outcome.kind !== "done")
        failures.inc({ class: outcome.kind === "failed" ? outcome.failure : "invalid_handoff" });
    },
  };
}
