import { join } from "node:path";

const NAMES = {
  input: "prompt.md",
  /** The record of how a turn's try was started. */
  attempt: "try.json",
  stdout: "stdout.log",
  stderr: "stderr.log",
  /** The supervisor's process id. The name must not change, because jobs keep running during an upgrade. */
  owner: "keeper.json",
  /** Creating this file asks the supervisor to end the job. */
  cancel: "cancel",
  exit: "exit.json",
  supervisorLog: "keeper.log",
  /** The folder for a test runner's reports, and the results that were parsed from them. */
  testReports: "test-reports",
  testResults: "tests.json",
  /** What the coverage probes logged. */
  probeLog: "probes.log",
  system: "system",
};

/** Returns the paths of the files in a job's folder. */
export function getJobFiles(dir: string): typeof NAMES {
  return Object.fromEntries(Object.entries(NAMES).map(([key, name]) => [key, join(dir, name)])) as typeof NAMES;
}
