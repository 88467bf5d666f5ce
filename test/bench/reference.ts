// The reference story on a warm worker: two rounds, in which every turn takes 10 s and every check 3 s.
// Words on the command line choose among the stories and the sandboxes; `profile` prints where the time went.
import { setTimeout as sleep } from "node:timers/promises";
import { historyOf, stepsIn } from "../support/operator.js";
import { approving, findings } from "../support/script.js";
import { createWorld } from "../support/world.js";
import { median, timed, underEachSandbox, verdict } from "./measure.js";

const STORIES = {
  instant: { profile: "standard", turn: 0, check: 0, runs: 5, mostSeconds: 6 },
  standard: { profile: "standard", turn: 10, check: 3, runs: 1, path: 46, most: 1.15 },
  thorough: { profile: "thorough", turn: 10, check: 3, runs: 1, path: 49, most: 1.25 },
};
const CHECKS = {
  standard: ["lint", "typecheck", "test", "sast"],
  thorough: ["lint", "typecheck", "test", "sast", "dep-audit", "coverage", "semgrep"],
};

async function develop(world, flags, { profile, turn: turnSeconds, check }) {
  world.script(async (turn) => {
    await sleep(turnSeconds * 1000);
    return turn.role === "correctness" && turn.round === 1
      ? findings({})
      : approving({ coder: `echo ${turn.round} >> greeting.txt` })(turn);
  });
  const commands = { format: "true", ...Object.fromEntries(CHECKS[profile].map((name) => [name, `sleep ${check}`])) };
  const settings = { develop_review_profile: profile, develop_check_commands: commands };
  const [story, repo] = [world.story(), world.repo({ ".story-develop.yml": JSON.stringify(settings) })];
  const { value, seconds } = await timed(() => world.run(story, repo, flags));
  if (value.json?.develop_status !== "approved" || value.json.rounds !== 2)
    throw new Error(`the story did not go as scripted:\n${value.stderr}`);
  return { seconds, json: value.json, endedAt: Date.now() };
}

/** Each activity from its scheduling to its end, and how much of that was its sandbox's. */
async function printProfile(world, { json, seconds, endedAt }) {
  const { events } = await historyOf(world, json.workflow_id);
  const at = ({ eventTime }) => (Date.parse(eventTime) - endedAt) / 1000 + seconds;
  const steps = stepsIn(json.run_dir);
  for (const ended of events.filter((event) => event.activityTaskCompletedEventAttributes)) {
    const scheduled = events[ended.activityTaskCompletedEventAttributes.scheduledEventId - 1];
    const summary = JSON.parse(atob(scheduled.userMetadata.summary.data));
    const step = steps.find(({ round, role, name }) =>
      new RegExp(`^round ${round}: (?:.* )?${role ?? name}$`).test(summary),
    );
    const inSandbox = step?.seconds ? `, ${step.seconds.toFixed(2)} s in its sandbox` : "";
    console.log(`  ${at(scheduled).toFixed(2)} to ${at(ended).toFixed(2)}  ${summary}${inSandbox}`);
  }
}

const named = Object.keys(STORIES).filter((name) => process.argv.includes(name));
await underEachSandbox(async (sandbox, flags, env) => {
  const world = await createWorld({ label: "bench", env });
  try {
    await develop(world, flags, STORIES.instant);
    for (const name of named.length > 0 ? named : Object.keys(STORIES)) {
      const { runs, path, most, mostSeconds } = STORIES[name];
      const samples = [];
      while (samples.length < runs) samples.push(await develop(world, flags, STORIES[name]));
      const seconds = median(samples.map((sample) => sample.seconds));
      const judged = path
        ? `${(seconds / path).toFixed(2)} × the critical path: ${verdict(seconds <= path * most, `${most} ×`)}`
        : verdict(seconds < mostSeconds, `${mostSeconds} s`);
      console.log(`${sandbox.padEnd(7)} ${name.padEnd(9)} ${seconds.toFixed(1)} s, ${judged}`);
      if (process.argv.includes("profile")) await printProfile(world, samples.at(-1));
    }
  } finally {
    await world.close();
  }
});
