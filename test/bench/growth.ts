// A usual story, and the same with ten times the repo, the diff, the findings or the rounds. Each is a cold start.
import { appendFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { historyOf } from "../support/operator.js";
import { coderDone, findings, lgtm } from "../support/script.js";
import { createWorld } from "../support/world.js";
import { peakMb, timed, verdict } from "./measure.js";

const USUAL = { files: 5000, lines: 2000, findings: 10, rounds: 2 };
const MAX_CHECKS = 2;
const CHECKS = "develop_check_commands: { lint: 'true', typecheck: 'true', test: 'true' }\n";
/** Temporal ends a workflow at 51,200 events or 50 MB. */
const FAR_BELOW = { events: 5120, bytes: 5e6 };

async function measure(size) {
  const world = await createWorld({ label: "bench" });
  appendFileSync(join(world.home, ".config/story-develop/config.toml"), `\n[worker]\nmax_checks = ${MAX_CHECKS}\n`);
  const text = (index) => `export const value${index} = ${index};\n`.repeat(40);
  const files = Array.from({ length: size.files }, (_, index) => [
    `src/part${index % 500}/file${index}.txt`,
    text(index),
  ]);
  const repo = world.repo({ ".story-develop.yml": CHECKS, ...Object.fromEntries(files) });
  world.git(repo, "gc", "--quiet");
  const found = (round) =>
    Array.from({ length: size.findings }, (_, index) => ({
      ...(round > 1 && {
        finding_id: `f-${String(index + 1).padStart(3, "0")}`,
        status: index < round - 1 ? "fixed" : "open",
      }),
      rationale: `Case ${index} is not handled, and the caller is not told.`,
    }));
  world.script(({ role, round }) => {
    if (role === "coder") return `seq ${round} ${size.lines + round} > change.txt\n${coderDone()}`;
    return round === size.rounds ? lgtm() : findings(...found(round));
  });
  let copies = 0;
  const state = join(world.env.STORY_DEVELOP_HOME, "runs");
  const counting = setInterval(() => {
    try {
      const [task] = readdirSync(state);
      const run = readdirSync(join(state, task)).find((name) => /^\w{8}$/.test(name));
      copies = Math.max(
        copies,
        readdirSync(join(state, task, run, "trees")).filter((name) => /check_\w+$/.test(name)).length,
      );
    } catch {
      // There are none yet.
    }
  }, 20);
  try {
    const { value, seconds } = await timed(() =>
      world.run(world.story(), repo, ["--reviewer", "security", "--max-rounds", String(size.rounds)]),
    );
    if (value.json?.develop_status !== "approved")
      throw new Error(`the story did not go as scripted:\n${value.stderr.slice(-2000)}`);
    const history = await historyOf(world, value.json.workflow_id);
    const took = (summary) => {
      const start = history.events.find(({ userMetadata }) =>
        atob(userMetadata?.summary?.data ?? "").includes(summary),
      );
      const of = (kind) => history.events.find((event) => event[kind]?.scheduledEventId === start.eventId);
      return (
        (Date.parse(of("activityTaskCompletedEventAttributes").eventTime) -
          Date.parse(of("activityTaskStartedEventAttributes").eventTime)) /
        1000
      );
    };
    return {
      seconds,
      copies,
      preparing: took("open the run"),
      check: took("check lint"),

      mb: peakMb(world.service().worker.pid),
      events: history.events.length,
      bytes: JSON.stringify(history).length,
    };
  } finally {
    clearInterval(counting);
    await world.close();
  }
}

let usual;
for (const grown of ["nothing", ...Object.keys(USUAL)]) {
  const size = { ...USUAL, ...(grown in USUAL && { [grown]: 10 * USUAL[grown] }) };
  // A reviewer that has nothing left to object to ends the run.
  size.findings = Math.max(size.findings, size.rounds);
  const got = await measure(size);
  usual ??= got;
  const met =
    got.seconds <= 10 * usual.seconds &&
    got.copies <= MAX_CHECKS &&
    got.events < FAR_BELOW.events &&
    got.bytes < FAR_BELOW.bytes;
  console.log(
    `10 × ${grown.padEnd(8)} ${got.seconds.toFixed(1)} s (preparing ${got.preparing.toFixed(1)}, a check ${got.check.toFixed(1)}), worker ${got.mb.toFixed(0)} MB, ` +
      `${got.copies} copies at once, history ${got.events} events and ${(got.bytes / 1e6).toFixed(2)} MB: ${verdict(met, "linear growth")}`,
  );
}
