import { join } from "node:path";

/** What a broker needs to count requests in a folder, under no ceiling. */
export const meterIn = (folder) => ({
  spender: {
    repo: "app",
    taskId: "task",
    runId: "run",
    title: "A test",
    prUrl: null,
    job: "turn",
    role: "coder",
    tool: "claude",
    subscription: false,
  },
  runFile: join(folder, "usage.jsonl"),
  hostFolder: join(folder, "spend"),
  prices: {},
  runCeilingUsd: null,
  hostCeilingUsd: null,
  recorded: { usd: 0, jobs: [] },
});
