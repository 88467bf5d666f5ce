// A state directory's service, made of the shared Temporal server and a worker in the test's own process.
import { spawn } from "node:child_process";
import { Client } from "@temporalio/client";
import { NativeConnection } from "@temporalio/worker";
import { inject } from "vitest";
import { readWorkerConfig } from "../../../src/config/host-file.js";
import { getCurrentBuild } from "../../../src/host/build.js";
import { Home } from "../../../src/host/home.js";
import { identify } from "../../../src/host/processes.js";
import { writeRecord } from "../../../src/service/record.js";
import { createWorkers } from "../../../src/worker.js";
import { createJobRunner } from "./job-runner.js";
import "./runtime.js";

let connecting;

export async function startInProcessService(env, usesRealAgents) {
  const { port, uiPort } = inject("temporal");
  const home = Home.of(env);
  connecting ??= NativeConnection.connect({ address: `127.0.0.1:${port}` });
  const connection = await connecting;
  const jobs = createJobRunner(usesRealAgents);
  const config = await readWorkerConfig(env);
  async function startWorker() {
    const workers = await createWorkers(connection, { home, namespace: "default", config }, jobs);
    const running = workers.map((worker) => worker.run());
    return async () => {
      for (const worker of workers) worker.shutdown();
      await Promise.all(running);
    };
  }
  let stopWorker = await startWorker();

  // Commands find the service by its record. This process stands for its parts there, so that none can signal the test.
  const placeholder = spawn("cat", { stdio: ["pipe", "ignore", "ignore"] });
  const id = await identify(placeholder.pid);
  const watchdog = { ...id, build: getCurrentBuild(), node: process.execPath, entry: process.execPath };
  await writeRecord(home, { port, uiPort, watchdog, server: id, worker: id });

  return {
    async restartWorker() {
      await stopWorker();
      stopWorker = await startWorker();
    },
    async close() {
      await terminateWorkflows(new Client({ connection }), await home.hostName());
      await stopWorker();
      await jobs.cancelAll();
      placeholder.kill();
    },
  };
}

/** A later test may have a story of the same id. */
async function terminateWorkflows(client, host) {
  const query = `ExecutionStatus = 'Running' AND TaskQueue STARTS_WITH 'story-develop.${host}.'`;
  for await (const { workflowId } of client.workflow.list({ query }))
    await client.workflow
      .getHandle(workflowId)
      .terminate()
      .catch(() => {});
}
