// The Lithos adapter on the stand-in, cut off at every call that it makes.

import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { withLithos } from "../../src/trackers/lithos/client.js";
import { createLithosQueue } from "../../src/trackers/lithos/queue.js";
import { LithosStory } from "../../src/trackers/lithos/story.js";
import { computeStoryStatus } from "../../src/trackers/rules/story-status.js";
import { newSyncState } from "../../src/trackers/rules/sync-state.js";
import { startLithos, TRIGGER } from "../support/lithos.js";
import { delivery, plan, record, review, round, signal, stop } from "../support/records.js";

let lithos;
beforeAll(async () => {
  lithos = await startLithos();
});
afterAll(async () => {
  await lithos.close();
  expect(lithos.violations).toEqual([]);
});

const PR = { url: "https://forge.test/acme/demo/pull/1", number: 1, adopted: false };
const deferred = { status: "out-of-scope", rationale: "Elsewhere.", deferral_reason: "Not this story's." };
const HELD = [
  { kind: "brief", round: 0, draft: "- **F1. A fact.**", problems: [], unheld: false },
  stop(1, 0, "held_for_brief_review"),
];
const STOPPED = [
  HELD,
  signal("resume", { when: 1 }),
  round(1, { security: review({}, deferred) }),
  stop(2, 1, "max_rounds"),
];
const DELIVERED = [STOPPED, signal("deliver", { when: 2 }), { ...delivery(PR), number: 3 }, stop(3, 1, "max_rounds")];
const LIFE = [
  [HELD],
  [STOPPED],
  [DELIVERED, "open"],
  [DELIVERED, "closed"],
  [DELIVERED, "open"],
  [DELIVERED, "merged"],
];

function story() {
  const id = lithos.addStory();
  const ref = { kind: "lithos", url: lithos.url, agent: "us", id, route: "develop", completes: false };
  const tracker = new LithosStory(ref);
  function at(steps, state?) {
    const about = { taskId: id, taskDir: "", tracker: ref, repo: "", project: "demo", title: "", route: "develop" };
    const syncState = newSyncState({ ...about, pr: state && { url: PR.url, state } });
    const run = record(plan({}, { kind: { name: "story", brief: { since: null, passFacts: false } } }), ...steps);
    return [computeStoryStatus(syncState, { run, refusal: undefined, watch: undefined }), syncState];
  }
  return { id, tracker, at };
}

/** All that Lithos has of a story, with ids made comparable. */
function everythingOf(id) {
  const tasks = [...lithos.tasks.values()].filter((task) => JSON.stringify(task).includes(id));
  const edges = lithos.edges.filter((edge) => JSON.stringify(edge).includes(id));
  const text = JSON.stringify(
    { tasks, edges, findings: lithos.findingsOf(id), claims: lithos.claimsOf(id) },
    (key, value) => (key.endsWith("ed_at") ? undefined : value),
  );
  return JSON.parse(tasks.reduce((each, task, index) => each.replaceAll(task.id, `task ${index}`), text));
}

/** Takes a story through its life, and gives how many calls that took. The call numbered `cut` is lost, and its step made again. */
async function live(cut = -1, fault = "") {
  const { id, tracker, at } = story();
  let calls = 0;
  let everReady = false;
  await tracker.claim();
  lithos.fault = ({ name }) => {
    everReady ||= lithos.isReady(lithos.tasks.get(id)) && lithos.claimsOf(id).length === 0;
    return !/_(?:get|list)$/.test(name) && calls++ === cut && fault;
  };
  for (const stage of LIFE)
    await tracker.writeStatus(...at(...stage)).catch(() => tracker.writeStatus(...at(...stage)));
  lithos.fault = undefined;
  await tracker.close();
  return { calls, everReady, ...everythingOf(id) };
}

describe("a story's writes to Lithos", () => {
  test("come to the same thing, and never leave it free to be taken, whichever is lost or has its reply lost", async () => {
    const { calls, ...whole } = await live();
    expect(whole).toMatchObject({ everReady: false, claims: [] });
    expect(whole.tasks.map(({ title, status }) => `${title.split(":")[0]} ${status}`)).toEqual([
      ...["Add a greeting completed", "Brief review completed", "Elsewhere. open"],
      ...["Needs human completed", "Awaiting merge completed", "Needs human completed"],
    ]);
    expect([whole.edges.length, calls > 25]).toEqual([5, true]);
    for (let cut = 0; cut < calls; cut++) {
      for (const fault of ["lose the call", "lose the reply"])
        expect({ ...(await live(cut, fault)), calls }, `${fault} ${cut}`).toEqual({ ...whole, calls });
    }
  }, 200_000);

  test("keep a stopped story for the host that has its run", async () => {
    const { id, tracker, at } = story();
    await tracker.writeStatus(...at([STOPPED]));
    lithos.call("task_complete", { task_id: lithos.gatesOf(id)[0].id });
    const offeredTo = (agent) =>
      withLithos({ url: lithos.url, agent }, async (server) =>
        (await createLithosQueue(server, { routes: [{ name: "develop", match: { tags: [TRIGGER] } }] }).offers()).some(
          ({ taskId }) => taskId === id,
        ),
      );
    expect([await offeredTo("us"), await offeredTo("them")]).toEqual([true, false]);
    await tracker.close();
  });

  test("are told from a person's: only their completing a gate is an answer, and not while something else blocks", async () => {
    const { id, tracker, at } = story();
    await tracker.writeStatus(...at([HELD]));
    const [brief] = lithos.gatesOf(id);
    lithos.call("task_complete", { task_id: brief.id });
    brief.description = brief.description.replace("A fact", "Another").replaceAll("\n", "\r\n");
    expect(await tracker.readInput(...at([HELD]))).toEqual({
      answer: { verb: "resume", addendum: "- **F1. Another.**" },
    });
    brief.description = "Fine by me.";
    expect(await tracker.readInput(...at([HELD]))).toMatchObject({ why: expect.stringContaining("headings") });

    await tracker.writeStatus(...at([STOPPED]));
    const gate = lithos.gatesOf(id)[1];
    lithos.call("task_cancel", { task_id: gate.id });
    expect(await tracker.readInput(...at([STOPPED]))).toBeUndefined();
    await tracker.writeStatus(...at([DELIVERED], "open"));
    expect([gate.status, await tracker.readInput(...at([STOPPED]))]).toEqual(["completed", undefined]);
    gate.outcome = null;
    expect(await tracker.readInput(...at([STOPPED]))).toBeUndefined();
    lithos.call("task_complete", { task_id: lithos.gatesOf(id)[2].id });
    expect(await tracker.readInput(...at([STOPPED]))).toEqual({ answer: { verb: "redevelop" } });
    await tracker.close();
  });
});
