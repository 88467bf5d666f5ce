import { defineConfig } from "vitest/config";

// These only keep a broken test from hanging. No test asserts on time.
const patient = { testTimeout: 180_000, hookTimeout: 300_000 };

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      { test: { name: "unit", include: ["test/unit/**/*.test.ts"], testTimeout: 30_000 } },
      { test: { name: "system", include: ["test/system/**/*.test.ts"], ...patient } },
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
