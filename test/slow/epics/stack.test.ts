import { describe, test } from "vitest";
import { building, byName, coded, DIAMOND, numberOf, storyOf, writeEpic } from "../../support/epic.js";
import { FORGES, hostedRepo } from "../../support/hosted.js";
import { eventually } from "../../support/http.js";
import { createWorld } from "../../support/in-process/world.js";
import { hold, killWorker, ONE_REVIEWER } from "../../support/operator.js";
import { lacks } from "../../support/programs.js";
import { write } from "../../support/script.js";

/** Each story rewrites a line that its parent added, which conflicts after a squash unless the merge knows of it. */
const REWRITING = {
  a: write({ "one.txt": "a\n", "two.txt": "a\n" }),
  b: write({ "one.txt": "b\n" }),
  c: write({ "two.txt": "c\n" }),
  d: write({ "one.txt": "d\n", "two.txt": "d\n" }),
  e: write({ "one.txt": "e\n" }),
};
const FILES = {
  a: ["a.txt", "one.txt", "two.txt"],
  b: ["b.txt", "one.txt"],
  c: ["c.txt", "two.txt"],
  d: ["d.txt", "one.txt", "two.txt"],
  e: ["e.txt", "one.txt"],
};

async function withStack(name, scenario) {
  const forge = await FORGES[name]();
  const world = await createWorld({ env: forge.env, watcher: "poll_interval_seconds = 1" });
  try {
    const repo = await hostedRepo(world, forge, { ".story-develop.yml": "develop_test_command: test ! -e broken\n" });
    const watches = async () => (await world.json(["watch"])).json;
    const until = (what, probe) =>
      eventually(probe, what).catch(async (error) => {
        throw new Error(`${error.message}: ${JSON.stringify(await watches())}`);
      });
    async function run(graph) {
      const { exitCode, json, stderr } = await world.run(writeEpic(world, graph).folder, repo.checkout, ONE_REVIEWER);
      if (exitCode !== 0) throw new Error(stderr);
      return Object.fromEntries(
        Object.entries(byName(json)).map(([key, story]) => [key, { ...story, number: numberOf(story) }]),
      );
    }
    /** Resolves once a PR is open against this base, has its tip, and shows only these files. */
    const inOrder = (number, base, files) =>
      until(`#${number} to be on ${base}`, async () => {
        const pr = await repo.pull(number);
        if (pr.state !== "open" || pr.base !== base) return false;
        repo.git("merge-base", "--is-ancestor", repo.head(base), repo.head(pr.head));
        return String((await pr.listFiles()).sort()) === String(files);
      });
    const branches = () => repo.git("ls-remote", "--heads", "origin").match(/(?<=refs\/heads\/).*/g);
    await scenario({ world, repo, run, until, inOrder, watches, branches });
    if (forge.violations.length > 0) throw new Error(forge.violations.join("\n"));
  } finally {
    await Promise.all([world.close(), forge.close()]);
  }
}

describe.skipIf(lacks("bwrap", "temporal", "gitea"))("a stack", () => {
  test("of five on Gitea survives a killed worker, and is squashed in order with no hand work", ({ expect }) =>
    withStack("Gitea", async ({ world, repo, run, until, inOrder, branches }) => {
      const shared = world.env.STORY_DEVELOP_HOME;
      world.useFullStack();
      const held = hold(world, building(REWRITING), (turn) => turn.role === "coder" && storyOf(turn) === "c");
      const running = run(DIAMOND);
      await held.reached();
      await killWorker(world);
      held.release();
      const stories = await running;
      const { a, b, c, d, e } = stories;
      expect([(await repo.pulls()).length, coded(world).sort()]).toEqual([5, ["a", "b", "c", "d", "e"]]);
      expect([a.base, b.base, c.base, d.base, e.base]).toEqual([
        "main",
        a.branch,
        a.branch,
        expect.stringMatching(/base-of-add-d/),
        d.branch,
      ]);
      for (const [name, { number, base }] of Object.entries(stories)) await inOrder(number, base, FILES[name]);
      for (const { number } of [a, d]) {
        const { body } = await repo.pull(number);
        expect(body.match(/^\d\. .*/gm)).toHaveLength(5);
        expect(body).toMatch(new RegExp(`^\\d\\. \\*\\*#${number} Add \\w\\*\\*.* ← this PR$`, "m"));
      }

      for (const [name, { number }] of Object.entries(stories)) {
        await inOrder(number, "main", FILES[name]);
        await repo.merge(number, { method: "squash", deletesBranch: true });
      }
      expect(["one.txt", "two.txt", "c.txt"].map((file) => repo.show("main", file))).toEqual(["e", "d", "c"]);
      expect(repo.git("rev-list", "--count", "origin/main")).toBe("6");
      await until("only main to be left", () => String(branches()) === "main");
      expect([(await repo.pulls()).length, coded(world).length]).toEqual([5, 5]);
      await world.cli(["stop"]);
      world.env.STORY_DEVELOP_HOME = shared;
    }));

  test.for([
    ["GitHub", "squash"],
    ["Gitea", "rebase"],
  ])(
    "on %s passes a person's commits down, and reopens the PRs that a %s and a deleted branch have closed",
    ([name, method], { expect }) =>
      withStack(name, async ({ world, repo, run, until, inOrder, branches }) => {
        world.script(building(REWRITING));
        const { a, b, c, d } = await run({ a: [], b: ["a"], c: ["a"], d: ["b", "c"] });
        const own = repo.push(c.branch, { "mine.txt": "mine\n" });
        const fix = repo.push(a.branch, { "a.txt": "fixed\n" });
        await until("both to reach the last PR", () =>
          [own, fix].map((sha) => repo.git("merge-base", "--is-ancestor", sha, repo.head(d.branch))),
        );
        await inOrder(b.number, a.branch, FILES.b);
        await inOrder(d.number, d.base, FILES.d);

        // The watchers are stopped so that the forge gets there first.
        for (const { number } of [b, c]) await repo.command("watch", number, "--stop");
        const waiting = [b, c].map(({ number }) => number);
        await repo.merge(a.number, { method });
        await repo.deleteBranch(a.branch);
        await until(
          "the forge to act",
          async () => (await repo.pull(b.number)).state === "closed" || (await repo.pull(b.number)).base === "main",
        );
        for (const number of waiting) expect((await repo.command("watch", number)).exitCode).toBe(0);
        await inOrder(b.number, "main", FILES.b);
        await inOrder(c.number, "main", ["c.txt", "mine.txt", "two.txt"]);
        await until("the branch to be deleted again", () => !branches().includes(a.branch));

        await repo.merge(c.number);
        await inOrder(d.number, b.branch, FILES.d);
        expect(coded(world)).toHaveLength(4);
      }),
  );

  test("waits while a parent is closed, until it is reopened or the operator goes on without it", ({ expect }) =>
    withStack("GitHub", async ({ world, repo, run, until, inOrder, watches }) => {
      world.script(building());
      const { a, b, c } = await run({ a: [], b: ["a"], c: ["b"] });
      const states = (expected) =>
        until(expected, async () => {
          const all = await watches();
          return (
            String([b, c].map(({ number }) => all.find(({ pr_number }) => pr_number === number).state)) === expected
          );
        });
      await repo.close(a.number);
      await states("needs_human,needs_human");
      await until("the comment", async () =>
        /parent_closed[\s\S]*closed without being merged/.test(await repo.conversation(b.number)),
      );
      expect([await repo.conversation(c.number), (await repo.pull(b.number)).base]).toEqual([[], a.branch]);
      await repo.reopen(a.number);
      await states("awaiting_review,awaiting_review");

      const amended = repo.push("amended", { "a.txt": "amended\n" });
      repo.git("push", "--force", "origin", `amended:${a.branch}`);
      await until("the amended commit", () => repo.show(c.branch, "a.txt") === "amended");
      expect([repo.head(a.branch), coded(world).length]).toEqual([amended, 3]);

      await repo.close(a.number);
      await repo.deleteBranch(a.branch);
      await states("needs_human,needs_human");
      expect((await repo.pull(b.number)).state).toBe("closed");
      await repo.command("watch", b.number);
      await inOrder(b.number, "main", ["a.txt", "b.txt"]);
      await states("awaiting_review,awaiting_review");
    }));

  test("opens a new PR for one that was merged into a dead end, and keeps a base that a person has chosen", ({
    expect,
  }) =>
    withStack("Gitea", async ({ world, repo, run, until, inOrder }) => {
      world.script(building());
      const { a, b, c, d } = await run({ a: [], b: [], c: ["a", "b"], d: ["a"] });
      repo.push("release", { "notes.txt": "notes\n" });
      await until("the new base", () => repo.setBase(d.number, "release"));
      await repo.merge(c.number, { method: "squash", deletesBranch: true });
      const { number } = await until("a new PR", async () => (await repo.pulls()).find((pr) => pr.number === 5));
      expect((await repo.pull(number)).body).toContain(`takes the place of #${c.number}`);
      await inOrder(number, `${c.base}-${c.number}`, ["c.txt"]);
      for (const parent of [a, b]) await repo.merge(parent.number, { method: "squash", deletesBranch: true });
      await inOrder(number, "main", ["c.txt"]);
      expect((await repo.pull(d.number)).base).toBe("release");
    }));

  test("has the conflict job resolve parents that come to conflict, and reads its rules from the trunk", ({ expect }) =>
    withStack("GitHub", async ({ world, repo, run, until, inOrder, watches }) => {
      world.script(building({ merge: write({ "same.txt": "both\n" }) }));
      const { a, b, c } = await run({ a: [], b: [], c: ["a", "b"] });
      repo.push(a.branch, { "same.txt": "a\n" });
      repo.push(b.branch, { "same.txt": "b\n" });
      await until("the resolution", () => repo.show(c.branch, "same.txt") === "both");
      await inOrder(c.number, c.base, ["c.txt"]);
      expect(coded(world).slice(3)).toEqual(["merge"]);

      for (const { number } of [a, c]) await repo.command("watch", number, "--stop");
      repo.push(c.base, { ".story-develop.yml": "develop_test_command: 'true'\n", broken: "" });
      expect((await repo.command("merge-gate", c.number)).json.status).toBe("red");
      expect(await watches()).toHaveLength(3);
    }));
});
