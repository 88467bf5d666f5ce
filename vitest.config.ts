import { defineConfig } from "vitest/config";

// These only keep a broken test from hanging. No test asserts on time.
const patient = { testTimeout: 900_000, hookTimeout: 300_000 };
// Each of these runs several hosts side by side, which is all that two cores can carry.
const crowded = ["test/system/{crashes,fleet,pr-watch,daemon-lithos,daemon-issues,daemon-lab}.test.ts"];

const inProcess = {
  isolate: false,
  globalSetup: "test/support/in-process/temporal.ts",
  setupFiles: "test/support/scrub-environment.ts",
};
export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      { test: { name: "unit", include: ["test/unit/**/*.test.ts"], testTimeout: 30_000 } },
      { test: { name: "system", include: ["test/system/**/*.test.ts"], exclude: crowded, ...inProcess, ...patient } },
      {
        test: {
          name: "crowded",
          include: crowded,
          maxWorkers: 1,
          sequence: { groupOrder: 1 },
          ...inProcess,
          ...patient,
        },
      },
      {
        test: {
          name: "docker",
          include: ["test/docker/**/*.test.ts"],
          globalSetup: "test/support/docker.ts",
          ...patient,
        },
      },
    ],
  },
});
