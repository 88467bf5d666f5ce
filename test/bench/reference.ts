// The reference story on a warm worker, beside its floor: two rounds, in which every turn takes 10 s and every check 3 s.
// Words on the command line choose among the stories and the sandboxes; `profile` prints where the time went.
import { join } from "node:path";
import { historyOf, namesIn, stepsIn } from "../support/operator.js";
import { createWorld } from "../support/world.js";
import { timeFloor } from "./floor.js";
import { median, underEachSandbox, verdict } from "./measure.js";
import { createRepo, describeStory, runStory } from "./story.js";

const PACED = { turn: 10, check: 3 };
const STORIES = {
  instant: { story: describeStory(), runs: 5, mostSeconds: 3 },
  standard: { story: describeStory(PACED), most: { bwrap: 1.1, docker: 1.15 } },
  evidence: { story: describeStory({ ...PACED, hasCode: true }), most: { bwrap: 1.1, docker: 1.15 } },
  thorough: { story: describeStory({ ...PACED, profile: "thorough" }), most: { bwrap: 1.15, docker: 1.15 } },
};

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
const floors = {};
await underEachSandbox(async (sandbox, flags, env) => {
  const world = await createWorld({ label: "bench", env });
  // Each story gets a new repository, so none is spared the checks on its base.
  const develop = (story) => runStory(world, story, createRepo(world, story), flags);
  try {
    await develop(STORIES.instant.story);
    for (const name of named.length > 0 ? named : Object.keys(STORIES)) {
      const { story, runs = 1, most, mostSeconds } = STORIES[name];
      const samples = [];
      while (samples.length < runs) samples.push(await develop(story));
      const seconds = median(samples.map((sample) => sample.seconds));
      const mutantJobs = namesIn(join(samples[0].json.run_dir, "jobs")).filter((job) => job.startsWith("mutant_"));
      const mutantRuns = mutantJobs.length / story.rounds;
      floors[name] ??= await timeFloor(world, { ...story, mutantRuns }, createRepo(world, story));
      const ratio = seconds / floors[name];
      const judged = most
        ? verdict(ratio <= most[sandbox], `${most[sandbox]} ×`)
        : verdict(seconds < mostSeconds, `${mostSeconds} s`);
      console.log(
        `${sandbox.padEnd(7)} ${name.padEnd(9)} ${seconds.toFixed(1)} s, ${ratio.toFixed(3)} × the floor of ${floors[name].toFixed(1)} s: ${judged}`,
      );
      if (process.argv.includes("profile")) await printProfile(world, samples.at(-1));
    }
  } finally {
    await world.close();
  }
});
