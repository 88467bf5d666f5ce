// The daemon on the Lithos and GitHub stand-ins.

import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test as base, describe } from "vitest";
import { configure, inHand, startDaemon } from "../../support/daemon.js";
import { building, coded, storyOf } from "../../support/epic.js";
import { FAULTS } from "../../support/faults.js";
import { FORGES, hostedRepo } from "../../support/hosted.js";
import { eventually } from "../../support/http.js";
import { createWorld } from "../../support/in-process/world.js";
import { startLithos, TRIGGER } from "../../support/lithos.js";
import { hold, listSupervisors, namesIn, prompted, signal, temporal, untilState } from "../../support/operator.js";
import { lacks } from "../../support/programs.js";
import { approving, coderDone, findings, handoff, lgtm } from "../../support/script.js";
import { writeFiles } from "../../support/world.js";

const ROUTE = `[[routes]]
name = "develop"
command = "uv run python -m lithos_loom.plugins.story_develop --task-json {{task_json}} --repo {{repo}} --max-rounds 1"
match.tags = ["${TRIGGER}"]

[[routes]]
name = "other"
command = "echo {{task_json}}"
match.tags = ["other"]
`;

const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  async host({}, use) {
    const [github, lithos] = await Promise.all([FORGES.GitHub(), startLithos()]);
    const world = await createWorld({ env: github.env, watcher: "poll_interval_seconds = 2" });
    const repo = await hostedRepo(world, github);
    const daemons = [];
    const host = {
      world,
      lithos,
      repo,
      configure: (caps = "") =>
        configure(
          world,
          `[orchestrator]\nlithos_url = "${lithos.url}/sse"\n${caps}\n[projects.demo]\nrepo = "${repo.checkout}"\n${ROUTE}`,
        ),
      start: async (args = []) => daemons[daemons.push(await startDaemon(world, args)) - 1],
      gate: (id, title) => eventually(() => lithos.gateOf(id, title), `the gate ${title}`),
      runOf: async (id) => (await world.json(["attach", id, "--once"])).json,
    };
    await use(host);
    await Promise.all(daemons.map((daemon) => daemon.end("SIGKILL")));
    await Promise.all([world.close(), github.close(), lithos.close()]);
    if (lithos.violations.length + github.violations.length > 0)
      throw new Error([...lithos.violations, ...github.violations].join("\n"));
  },
});

const prefixes = (lithos, id) => lithos.findingsOf(id).map((text) => /^\[\w+\] ?\w*/.exec(text)[0]);
const objecting = ({ role }) => (role === "coder" ? `touch file\n${coderDone()}` : findings({}));

describe.skipIf(lacks("bwrap", "temporal"))("the daemon", () => {
  test("stacks a task on the one that it depends on, answers its gate, and retargets it after the merge", async ({
    host,
    expect,
  }) => {
    const { world, lithos, repo } = host;
    host.configure();
    lithos.addProjectDoc({ develop_default_reviewers: ["security"], develop_max_rounds: 1 });
    let objects = true;
    world.script((turn) =>
      objects && turn.role !== "coder" && storyOf(turn) === "b" ? findings({}) : building()(turn),
    );
    const parent = lithos.addStory({ title: "Add a", description: "This is story:a." });
    const child = lithos.addStory({ title: "Add b", description: "This is story:b.", depends_on: [parent] });
    lithos.addStory({ description: "This is story:x.", depends_on: [lithos.addStory({ tags: [] })] });
    await host.start();
    const gate = await host.gate(child, "");
    objects = false;
    lithos.call("task_complete", { task_id: gate.id });
    const above = await eventually(() => repo.pull(2), "the second PR");
    expect([above.base, await above.listFiles(), coded(world)]).toEqual([
      (await repo.pull(1)).head,
      ["b.txt"],
      ["a", "b", "b"],
    ]);
    await repo.merge(1, { method: "squash" });
    await eventually(async () => (await repo.pull(2)).base === "main", "the new base");
  });

  test("takes a task through brief review, a stop, an answer, delivery and merge, killed between each, to one of everything", async ({
    host,
    expect,
  }) => {
    const { world, lithos, repo } = host;
    const told = host.configure();
    lithos.addProjectDoc({ develop_brief_review: true, develop_default_reviewers: ["security"] });
    const deferred = { status: "out-of-scope", rationale: "The README is thin.", deferral_reason: "Not this story's." };
    world.script(({ role, round, nth }) => {
      if (role === "brief-review")
        return handoff(nth === 1 ? "Looks fine." : "- **D1. Language.** Greet in English. Basis: the README.");
      if (role === "coder") return `touch file-${round}\n${coderDone()}`;
      return round === 1 ? findings({}, deferred) : lgtm();
    });
    const id = lithos.addStory({ metadata: { prd: "docs/prd.md", image: "logo.png" } });
    const next = lithos.addStory({ tags: [], depends_on: [id] });
    const base = repo.head("main");
    let daemon = await host.start();
    async function whileDead(act) {
      await daemon.end("SIGKILL");
      await world.restartWorker();
      const acted = await act();
      daemon = await host.start();
      return acted;
    }

    const brief = await host.gate(id, "Brief review: Add a greeting");
    expect([prompted(world), lithos.tasks.get(id).metadata.develop_status]).toEqual([
      ["brief-review 0", "brief-review 0"],
      "held_for_brief_review",
    ]);
    await daemon.logged({ event: "notified" });
    const { description } = brief;
    brief.description = "No headings.";
    expect((await world.json(["resume", id])).json.error.message).toContain("has lost one of the two headings");
    brief.description = description;
    await whileDead(() => {
      repo.push("main", { "later.txt": "" });
      lithos.call("task_update", { task_id: brief.id, description: brief.description.replace("English", "Welsh") });
      lithos.call("task_complete", { task_id: brief.id });
    });

    const stop = await host.gate(id, "Needs human: Add a greeting");
    const addendum = "- **D1. Language.** Greet in Welsh. Basis: the README.";
    expect(world.model.turns[2].prompt).toMatch(
      /The repo needs a greeting[\s\S]*Greet in Welsh[\s\S]*AC-1: greeting.txt says hello/,
    );
    expect(stop).toMatchObject({
      tags: ["project:demo", "needs-human"],
      metadata: { escalation_reason: "max_rounds", route: "develop" },
    });
    await daemon.logged({ event: "notified", reason: "max_rounds" });
    await whileDead(() => signal(world, `story-${id}`, "resume", "--input", '"Carry on."'));

    const gate = await host.gate(id, "Awaiting merge: Add a greeting");
    await eventually(() => stop.status === "completed", "the answered gate to be retired");
    expect([lithos.tasks.get(id).status, gate.metadata.pr_number]).toEqual(["open", 1]);
    const { branch } = await host.runOf(id);
    expect(world.git(repo.checkout, "merge-base", `${branch}~2`, repo.head("main"))).toBe(base);
    await whileDead(() => repo.merge(1));

    await eventually(() => inHand(world).length === 0, "the end");
    const story = lithos.tasks.get(id);
    const spawned = [...lithos.tasks.values()].filter(({ metadata }) => metadata.deferred_from_task === id);
    expect(story).toMatchObject({
      status: "completed",
      description: `The repo needs a greeting.\n\n## Brief review addendum\n\n${addendum}`,
      metadata: {
        develop_status: "approved",
        develop_rounds: 2,
        develop_branch: branch,
        develop_pr_url: gate.metadata.pr_url,

        develop_review_panel: ["security"],
        develop_deferred_tasks: spawned.map((task) => task.id),
        brief_review: [{ base_sha: base }],
      },
    });
    expect(spawned).toMatchObject([{ title: "The README is thin.", tags: [] }]);
    expect(lithos.gatesOf(id).map(({ status }) => status)).toEqual(["completed", "completed", "completed"]);
    expect(prefixes(lithos, id)).toEqual([
      ...["[BriefReview] held_for_brief_review", "[DevelopResult] max_rounds", "[NeedsHuman] max_rounds"],
      ...["[DevelopResult] approved", "[GateResolved] Completed"],
    ]);
    expect(lithos.events).toContainEqual(expect.objectContaining({ type: "task.updated", task_id: next }));
    expect([
      (await repo.pulls()).length,
      prompted(world)
        .filter((turn) => turn !== "librarian 0")
        .slice(2),
    ]).toEqual([1, ["coder 1", "security 1", "coder 2", "security 2"]]);
    expect(told()).toMatchObject([
      { gate_id: brief.id, reason: "brief_review" },
      {
        gate_id: stop.id,
        story_id: id,
        project: "demo",
        route: "develop",
        actions: expect.arrayContaining([expect.stringMatching(/^story-develop deliver /)]),
      },
    ]);
    await eventually(
      () => namesIn(join(world.env.STORY_DEVELOP_HOME, "credentials")).length === 0,
      "the credentials to go",
    );
    expect(await daemon.end()).toBe(0);
  });

  test("follows a completed gate: it resumes after the host's failure, and develops again after a verdict or a closed PR", async ({
    host,
    expect,
  }) => {
    const { world, lithos, repo } = host;
    host.configure();
    lithos.addProjectDoc({ develop_default_reviewers: ["security"] }, "projects/demo/about.md");
    world.script((turn) => (turn.role === "coder" ? objecting(turn) : FAULTS.claude.noCredit));
    await host.start();
    const id = lithos.addStory();
    const answer = async (title, reason) => {
      const gate = await host.gate(id, title);
      expect(gate.metadata.escalation_reason).toBe(reason);
      return { runId: gate.metadata.run_id, complete: () => lithos.call("task_complete", { task_id: gate.id }) };
    };

    const infra = await answer("Needs human", "infra");
    world.script(objecting);
    infra.complete();
    const verdict = await answer("Needs human", "max_rounds");
    expect([verdict.runId, prompted(world)]).toEqual([infra.runId, ["security 1"]]);

    lithos.call("task_update", { task_id: id, description: "Now in French." });
    verdict.complete();
    const again = await answer("Needs human", "max_rounds");
    expect([again.runId === verdict.runId, world.model.turns[1].prompt]).toEqual([
      false,
      expect.stringContaining("Now in French."),
    ]);

    const delivered = await world.json(["deliver", id]);
    const [human, pr] = lithos.gatesOf(id).slice(2);
    expect([delivered, human.status, pr]).toMatchObject([
      { exitCode: 0, json: { pr_gate_id: pr.id, human_gates_completed: [human.id], gate_complete: true } },
      "completed",
      { status: "open", metadata: { gate_type: "pr", delivered_approval: false } },
    ]);

    const watched = (state) => eventually(async () => (await world.json(["watch"])).json[0].state === state, state);
    await repo.close(1);
    await answer("Needs human", "pr_closed_unmerged");
    await watched("closed");
    expect(pr.status).toBe("completed");
    await repo.reopen(1);
    await eventually(() => pr.status === "open" && !lithos.gateOf(id, "Needs human"), "the PR's gate to be open again");
    await watched("awaiting_review");
    await repo.close(1);
    world.script(objecting);
    (await answer("Needs human", "pr_closed_unmerged")).complete();
    await answer("Needs human", "max_rounds");
    expect([(await world.json(["abandon", id])).exitCode, lithos.tasks.get(id).status]).toEqual([0, "cancelled"]);
    expect(lithos.gatesOf(id).map(({ status }) => status)).toEqual(Array(6).fill("completed"));
    expect(prefixes(lithos, id)).toEqual(
      expect.arrayContaining(["[ManualDelivery] max_rounds", "[DeliveredPRClosed] http"]),
    );
  });

  test("keeps to priorities and caps among a thousand tasks, reports the malformed, and waits an outage out", async ({
    host,
    expect,
  }) => {
    const { world, lithos, repo } = host;
    host.configure("max_concurrent_runs = 1");
    lithos.addProjectDoc({
      develop_review_profile: "minimal",
      develop_test_command: "true",
      max_open_delivered_prs: 2,
    });
    world.script((turn) => approving({ coder: `touch ${turn.session}` })(turn));
    const story = (title, metadata = {}) => lithos.addStory({ title, metadata });
    const oldest = story("Oldest");
    for (let count = 0; count < 1000; count++) story("Filler", { priority: "low" });
    const urgent = story("Urgent", { priority: "High" });
    const malformed = story("Malformed", { priority: "highest", develop_max_rounds: "many" });
    const homeless = story("Homeless", { priority: "highest", project: "constructor" });
    lithos.call("task_claim", { task_id: story("Taken", { priority: "highest" }), aspect: "develop", agent: "rival" });
    lithos.down = true;
    const daemon = await host.start();
    await daemon.logged({ event: "tracker_down" });
    lithos.down = false;

    await eventually(() => world.model.turns.length === 1);
    lithos.down = true;
    await daemon.logged({ task_id: urgent, state: "delivered", trouble: /does not answer/ });
    lithos.down = false;
    await Promise.all([urgent, oldest].map((id) => host.gate(id, "Awaiting merge")));
    await daemon.logged({ event: "held", msg: /limit of 2 open PRs/ });
    const started = () => daemon.log().flatMap(({ event, title }) => (event === "dispatched" ? title : []));
    expect(started()).toEqual(["Malformed", "Urgent", "Oldest"]);
    expect(lithos.findingsOf(homeless)).toEqual([
      expect.stringMatching(/^\[Friction\] The daemon has no project "constructor"/),
    ]);
    expect(lithos.findingsOf(malformed)[0]).toMatch(
      /^\[Friction\] develop_max_rounds in the metadata of task .* is "many"/,
    );

    lithos.call("task_update", { task_id: malformed, metadata: { develop_max_rounds: null } });
    lithos.call("task_complete", { task_id: (await host.gate(malformed, "Needs human")).id });
    await daemon.logged({ task_id: malformed, state: "queued" });
    expect(lithos.claimsOf(malformed)).toHaveLength(1);
    await repo.merge(1);
    await host.gate(malformed, "Awaiting merge");
    expect([started().length, prompted(world).length]).toEqual([3, 3]);
  });

  test("waits for a forge that is down until it is cancelled, and tries again with the flags of the next daemon", async ({
    host,
    expect,
  }) => {
    const { world, lithos, repo } = host;
    const told = host.configure();
    world.script(approving());
    const origin = world.git(repo.checkout, "remote", "get-url", "origin");
    world.git(repo.checkout, "remote", "set-url", "origin", world.folder("gone"));
    const id = lithos.addStory();
    const first = await host.start(["--reviewer", "securty"]);
    await first.logged({ state: "preparing", trouble: /Cannot fetch from origin/ });
    expect([lithos.gatesOf(id), (await world.cli(["list"])).stderr]).toEqual([
      [],
      expect.stringContaining(`${id} has no run yet`),
    ]);
    await world.cli(["cancel", id]);
    const gate = await host.gate(id, "Needs human");
    expect(gate.metadata.escalation_summary).toBe("Cancelled by the operator.");

    world.git(repo.checkout, "remote", "set-url", "origin", origin);
    await first.end();
    await (await host.start(["--reviewer", "security"])).logged({ event: "story" });
    lithos.call("task_complete", { task_id: gate.id });
    await host.gate(id, "Awaiting merge");
    expect([prompted(world), lithos.gatesOf(id).length]).toEqual([["coder 1", "security 1"], 2]);
    expect(told()).toEqual([]);
  });

  test("notifies nobody of a pause, and does of the next stop", async ({ host, expect }) => {
    const { world, lithos } = host;
    const told = host.configure();
    const turn = hold(world, (each) => (each.role === "coder" ? approving()(each) : findings({})));
    const id = lithos.addStory();
    const daemon = await host.start(["--reviewer", "security", "--max-rounds", "1"]);
    await turn.reached();
    await world.cli(["pause", id]);
    turn.release();
    await daemon.logged({ state: "stopped", summary: "Paused by the operator." });
    await world.cli(["resume", id]);
    await daemon.logged({ event: "notified", reason: "max_rounds" });
    expect(told().map(({ reason }) => reason)).toEqual(["max_rounds"]);
  });

  test("does not try again at a story that is cancelled during a try, by the command or in Temporal", async ({
    host,
    expect,
  }) => {
    const { world, lithos, repo } = host;
    host.configure();
    // A fetch hangs for as long as this file is there, and then fails.
    const hanging = join(world.root, "hanging");
    writeFiles(world.root, {
      "upload-pack": `touch ${hanging}\nwhile [ -e ${hanging} ]; do sleep 0.1; done\nexit 1\n`,
    });
    world.git(repo.checkout, "remote", "set-url", "origin", world.folder("slow"));
    world.git(repo.checkout, "config", "remote.origin.uploadpack", `sh ${join(world.root, "upload-pack")}`);
    const id = lithos.addStory();
    await host.start();

    await eventually(() => existsSync(hanging), "a fetch");
    const cancel = world.cli(["cancel", id]);
    const gate = await host.gate(id, "Needs human");
    rmSync(hanging);
    expect(await cancel).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("Nothing was spent") });

    lithos.call("task_complete", { task_id: gate.id });
    await eventually(() => existsSync(hanging), "another fetch");
    await temporal(world, "workflow", "cancel", "--workflow-id", `story-${id}`);
    rmSync(hanging);
    await host.gate(id, "Needs human");
    expect([lithos.gatesOf(id).map(({ metadata }) => metadata.escalation_summary), existsSync(hanging)]).toEqual([
      ["Cancelled by the operator.", "Cancelled by the operator."],
      false,
    ]);
  });

  test("leaves a turn running at SIGTERM, and ends a run whose claim is lost or whose task is cancelled", async ({
    host,
    expect,
  }) => {
    const { world, lithos } = host;
    host.configure();
    const { reached } = hold(world, approving());
    const first = await host.start();
    expect(await world.cli(["daemon"])).toMatchObject({
      exitCode: 20,
      stderr: expect.stringContaining("Another daemon"),
    });
    const id = lithos.addStory();
    await reached();
    const { run_dir } = await host.runOf(id);
    expect([await first.end(), (await listSupervisors(run_dir)).length]).toEqual([0, 1]);
    await host.start();
    await world.restartWorker();
    const [{ expires_at }] = lithos.claimsOf(id);
    await eventually(() => lithos.claimsOf(id)[0].expires_at > expires_at, "a renewal");

    lithos.claims.delete(id);
    lithos.call("task_claim", { task_id: id, aspect: "develop", agent: "rival" });
    await eventually(() => inHand(world).length === 0, "the story to be left");
    expect([await listSupervisors(run_dir), lithos.gatesOf(id), lithos.findingsOf(id), prompted(world)]).toEqual([
      [],
      [],
      [expect.stringMatching(/^\[Friction\].*claim was lost/)],
      ["coder 1"],
    ]);
    expect(await world.json(["resume", id])).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining("claimed by rival"),
    });

    lithos.call("task_release", { task_id: id, aspect: "develop", agent: "rival" });
    await eventually(() => world.model.turns.length === 2, "the same run to go on");
    lithos.call("task_cancel", { task_id: id });
    expect(await untilState(run_dir, ({ phase }) => phase === "abandoned")).toMatchObject({
      failure_reason: "The task was cancelled in Lithos.",
    });
    await eventually(() => inHand(world).length === 0, "the story to be left");
    expect([await listSupervisors(run_dir), lithos.gatesOf(id)]).toEqual([[], []]);
  });
});
