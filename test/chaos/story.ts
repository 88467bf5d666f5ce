// One story of the chaos run: what its agents do, and what it must end with.
import assert from "node:assert/strict";
import { join } from "node:path";
import { listSupervisors, namesIn } from "../support/operator.js";
import { processesWith } from "../support/processes.js";
import { coderDone, findings, lgtm } from "../support/script.js";
import { readJson, STORY } from "../support/world.js";

const SETTINGS = `develop_check_commands:
  format: sed -i s/draft/final/ greeting.txt
  test: sleep 0.3 && grep final greeting.txt
develop_check_states: { proof: "off" }
`;
const TREE = ["one.txt:1", "two.txt:2", "greeting.txt:final"];
const TURNS = ["1", "2"].flatMap((round) => ["coder", "correctness", "security"].map((role) => `${role} ${round}`));
const FINISHED = "the turn's work is finished";

export function answers({ role, round }) {
  const edit = round === 1 ? "echo 1 > one.txt; sleep 2; echo draft > greeting.txt" : "echo 2 > two.txt; sleep 2";
  const review = role === "correctness" && round === 1 ? findings({}) : lgtm();
  return `${role === "coder" ? `${edit}\n${coderDone()}` : `sleep 2\n${review}`} && echo "${FINISHED}"`;
}

export class Story {
  /** The turns and checks that were killed, once for each time. */
  cutOff = [];

  constructor(parts, number) {
    Object.assign(this, parts);
    this.title = `Add greeting number ${number}.`;
  }

  async start() {
    const { world, gitea, docker } = this;
    this.repo = world.repo({ ".story-develop.yml": SETTINGS });
    this.hosted = await gitea.host(world, this.repo);
    const file = world.story(STORY.replace("Add a greeting", this.title));
    const { json, stderr } = await world.run(file, this.repo, [
      "--detach",
      ...(docker ? ["--image", "story-test"] : []),
    ]);
    assert.ok(json?.run_dir, stderr);
    this.runDir = json.run_dir;
  }

  get state() {
    return readJson(this.runDir, "state.json");
  }

  /** How many jobs it has begun and steps it has recorded. */
  get progress() {
    const names = ["jobs", "steps"].flatMap((folder) => namesIn(join(this.runDir, folder)));
    return names.filter((name) => !name.endsWith(".tmp")).length;
  }

  async containers() {
    const all = this.docker ? await this.docker.listContainers({ all: true }) : [];
    return all.filter(({ Names }) => Names[0].includes(this.runDir.slice(-8)));
  }

  async verify() {
    const { world, repo, state } = this;
    assert.equal(state.phase, "delivered", `${this.runDir} stopped: ${state.failure_reason}`);
    const pulls = await this.hosted.pulls();
    assert.deepEqual(
      pulls.map(({ html_url }) => html_url),
      [state.pr_url],
      "there is one PR",
    );
    const git = (...args) => world.git(repo, ...args);
    const head = pulls[0].head.sha;
    const tree = git("diff", "--name-only", `main..${head}`)
      .split("\n")
      .map((path) => `${path}:${git("show", `${head}:${path}`)}`);
    assert.deepEqual(tree.sort(), TREE.toSorted(), "the PR has the right tree");
    assert.deepEqual(
      [state.rounds, git("rev-list", "--count", `main..${head}`)],
      [2, "3"],
      "no round or commit is repeated",
    );
    assert.equal(git("branch", "--list").split("\n").length, 2, "there is one branch");
    this.verifyTurns();
    assert.deepEqual(
      [await listSupervisors(this.runDir), processesWith(this.runDir), await this.containers()],
      [[], [], []],
      "nothing is left running",
    );
  }

  verifyTurns() {
    const turns = this.world.model.turns.filter(({ request }) => request.includes(this.title));
    for (const turn of TURNS) {
      const asked = turns.filter(({ role, round }) => `${role} ${round}` === turn);
      const cutOff = this.cutOff.filter(({ name }) => name === turn).length;
      assert.ok(
        asked.length >= 1 && asked.length <= 1 + cutOff,
        `${turn} of ${this.runDir} began ${asked.length} times, and was cut off ${cutOff} times`,
      );
      assert.ok(
        !asked.slice(0, -1).some(({ output }) => output?.includes(FINISHED)),
        `${turn} of ${this.runDir} ran again after it had finished`,
      );
    }
    const coder = turns.filter(({ role }) => role === "coder");
    assert.equal(
      coder.at(-1).session,
      coder.findLast(({ round }) => round === 1).session,
      "the coder kept its session",
    );
  }
}
