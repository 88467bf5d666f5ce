// The time from a story's command to its coder's first request, and the size of that prompt, by the number of lessons.
import { manyLessons, storeLessons } from "../support/memory.js";
import { ONE_REVIEWER } from "../support/operator.js";
import { provision } from "../support/programs.js";
import { approving } from "../support/script.js";
import { createWorld } from "../support/world.js";
import { median, verdict } from "./measure.js";

const [COUNTS, REPEATS] = [[0, 100, 1000], 5];
const STORY = "# Change a limit\n\nIt is in src/part1.js.\n\n## Acceptance criteria\n\n- It is changed\n";

for (const program of ["temporal", "bwrap"]) await provision(program);
const world = await createWorld({ label: "bench" });
try {
  const { files, list } = manyLessons(Math.max(...COUNTS));
  const rows = [];
  for (const count of COUNTS) {
    const repo = world.repo(files);
    await storeLessons(world, repo, list.slice(0, count));
    rows.push({ count, repo, seconds: [], characters: 0 });
  }
  // The first pass starts the service and fills its caches, and is not counted.
  for (let pass = 0; pass <= REPEATS; pass++)
    for (const row of rows) {
      const began = performance.now();
      world.script((turn) => {
        if (turn.role === "coder" && pass > 0) row.seconds.push((performance.now() - began) / 1000);
        return approving()(turn);
      });
      const { exitCode, stderr } = await world.run(world.story(STORY), row.repo, [
        ...ONE_REVIEWER,
        "--test-command",
        "true",
      ]);
      if (exitCode !== 0) throw new Error(stderr);
      row.characters = world.model.turns[0].prompt.length;
    }
  for (const { count, seconds, characters } of rows)
    console.log(
      `${count} lessons: ${median(seconds).toFixed(2)} s to the coder, whose prompt has ${characters} characters`,
    );
  const added = median(rows.at(-1).seconds) - median(rows[0].seconds);
  console.log(`they add ${added.toFixed(2)} s: ${verdict(added < 0.5, "0.5 s")}`);
} finally {
  await world.close();
}
