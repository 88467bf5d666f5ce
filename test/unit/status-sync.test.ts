import { expect, test, vi } from "vitest";
import { computeStoryStatus } from "../../src/trackers/rules/story-status.js";
import { newSyncState } from "../../src/trackers/rules/sync-state.js";
import { StatusSync } from "../../src/trackers/sync/status-sync.js";
import { decision, delivery, plan, record, round, stop } from "../support/records.js";

/** A sync whose run and watcher are the given facts, and not files. */
function createSync(facts) {
  const tracker = { claim: vi.fn(async () => true), readInput: vi.fn(), writeStatus: async () => ({}) };
  const about = { taskId: "task", taskDir: "/task", repo: "/repo", project: "demo", title: "Title", route: "develop" };
  const syncState = newSyncState({ ...about, tracker: { kind: "issue", number: 1, url: "" } });
  const sync = new StatusSync(syncState, tracker, { first: false, isAdmitted: true, pollMs: 1000 });
  vi.spyOn(sync, "readStatus").mockImplementation(async () => computeStoryStatus(syncState, facts));
  return { sync, tracker };
}

const approved = [round(1), stop(1, 1, "approved")];

test("a story's claim is renewed while its delivery waits, and losing it does not stop the delivery", async () => {
  const { sync, tracker } = createSync({
    run: record(plan(), round(1), stop(1, 1, "stalled"), decision(1, "deliver")),
  });
  tracker.claim.mockResolvedValue(false);
  expect(await sync.step()).toEqual({ do: "wait" });
  expect([sync.syncState.state, tracker.claim.mock.calls.length]).toEqual(["delivering", 1]);
});

test("an answer for a PR's watcher is sent at every poll until the watcher has gone on", async () => {
  const watch = { state: "needs_human", needsHuman: { id: "question", reason: "budget", detail: "Spent." } };
  const facts = { run: record(plan({}, { prGate: true }), approved, delivery()), watch };
  const { sync, tracker } = createSync(facts);
  tracker.readInput.mockResolvedValueOnce({ answer: { verb: "resume" } });
  expect(await sync.step()).toMatchObject({ do: "watch", answers: "question" });
  expect(await sync.step()).toMatchObject({ do: "watch", answers: "question" });
  facts.watch = { state: "behind", needsHuman: null };
  expect(await sync.step()).toEqual({ do: "wait" });
});
