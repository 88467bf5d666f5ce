// Temporal's runtime can be installed once in a process, so every test that starts a worker imports this.
import { DefaultLogger, Runtime } from "@temporalio/worker";

Runtime.install({
  logger: new DefaultLogger(process.env.SHOW_WORKER_LOG ? "WARN" : "ERROR"),
  shutdownSignals: [],
  telemetryOptions: { logging: { filter: { core: "ERROR" } } },
});
