import { join } from "node:path";

const NAMES = {
  input: "prompt.md",
  /** A turn's try, as it was started. */
  attempt: "try.json",
  stdout: "stdout.log",
  stderr: "stderr.log",
  /** The supervisor's process id. Jobs that are running during an upgrade have it under this name. */
  owner: "keeper.json",
  exit: "exit.json",
  supervisorLog: "keeper.log",
  /** Where a test runner writes its reports, and what was read from them. */
  testReports: "test-reports",
  testResults: "tests.json",
  system: "system",
};

/** What a job's folder holds. */
export function jobFiles(dir: string): typeof NAMES {
  return Object.fromEntries(Object.entries(NAMES).map(([key, name]) => [key, join(dir, name)])) as typeof NAMES;
}
