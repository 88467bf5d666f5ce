// What each turn of the reference story sends to its model, and how much of that a vendor's prompt cache can serve.
import { listCacheBlocks, measureSharedPrefix } from "../support/prompt-cache.js";
import { createWorld } from "../support/world.js";
import { createRepo, describeStory, runStory } from "./story.js";

const world = await createWorld({ label: "bench" });
try {
  const story = describeStory({ hasCode: true, rounds: 3, findings: 3 });
  await runStory(world, story, createRepo(world, story));
  const { turns } = world.model;
  console.log("role, round: bytes of our prompt; of the whole request; of those, the same as in the role's last");
  for (const turn of turns.toSorted((a, b) => a.role.localeCompare(b.role))) {
    const earlier = turns.find(({ role, round }) => role === turn.role && round === turn.round - 1);
    const whole = Buffer.byteLength(listCacheBlocks(turn).join(""));
    const shared = earlier ? measureSharedPrefix(earlier, turn) : 0;
    console.log(`${turn.role} (${turn.tool}), ${turn.round}: ${Buffer.byteLength(turn.prompt)}; ${whole}; ${shared}`);
  }
} finally {
  await world.close();
}
