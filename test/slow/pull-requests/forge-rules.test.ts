// What a forge allows and where a PR goes: forks, push rules and token scopes. And the pictures in its issues.
import { crc32, deflateSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { FORGES, hostedRepo } from "../../support/hosted.js";
import { serve } from "../../support/http.js";
import { createWorld } from "../../support/in-process/world.js";
import { ONE_REVIEWER } from "../../support/operator.js";
import { lacks } from "../../support/programs.js";
import { approving, write } from "../../support/script.js";

/** One grey pixel. */
function png() {
  function chunk(type, data) {
    const body = Buffer.concat([Buffer.from(type), data]);
    const bytes = Buffer.alloc(body.length + 8);
    bytes.writeUInt32BE(data.length);
    body.copy(bytes, 4);
    bytes.writeUInt32BE(crc32(body), body.length + 4);
    return bytes;
  }
  return Buffer.concat([
    Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    chunk("IHDR", Buffer.from([0, 0, 0, 1, 0, 0, 0, 1, 8, 0, 0, 0, 0])),
    chunk("IDAT", deflateSync(Buffer.from([0, 128]))),
    chunk("IEND", Buffer.alloc(0)),
  ]);
}

describe.skipIf(lacks("bwrap", "temporal", "gitea")).each(Object.keys(FORGES))("on %s", (name) => {
  let forge;
  let world;
  beforeAll(async () => {
    forge = await FORGES[name]();
    world = await createWorld({ env: forge.env });
  });
  afterAll(async () => {
    await Promise.all([world.close(), forge.close()]);
    expect(forge.violations).toEqual([]);
  });

  /** A contributor's checkout of their fork, which has fallen behind. */
  async function forked() {
    const upstream = await hostedRepo(world, forge, { ".story-develop.yml": "develop_test_command: 'true'\n" });
    const fork = await upstream.fork();
    const newest = upstream.push("main", { "newer.txt": "newer\n" });
    const git = (...args) => world.git(upstream.checkout, ...args);
    git("remote", "rename", "origin", "upstream");
    git("remote", "add", "origin", fork.url);
    world.script(approving());
    const story = world.story();
    const run = (...args) => world.run(story, upstream.checkout, [...ONE_REVIEWER, ...args], { env: fork.env });
    return { upstream, fork, newest, git, run };
  }

  test.each([
    ["gh repo set-default", ["remote.upstream.gh-resolved", "base"]],
    ["our setting", ["story-develop.upstream", "upstream"]],
  ])("a fork's story starts from the upstream that %s names, and its PR opens there", async (_, setting) => {
    const { upstream, fork, newest, git, run } = await forked();
    git("config", ...setting);
    const { exitCode, json, stderr } = await run();
    expect(exitCode, stderr).toBe(0);
    expect([git("rev-parse", `${json.branch}^`), (await upstream.pulls()).length, await fork.pulls()]).toEqual([
      newest,
      1,
      [],
    ]);
    const branchOn = (url) => git("ls-remote", url, `refs/heads/${json.branch}`) !== "";
    expect([branchOn(fork.pushUrl), branchOn(upstream.pushUrl)]).toEqual([true, false]);

    // Our own PR is not a stranger's: it can be brought up to date.
    const moved = upstream.push("main", { "newest.txt": "newest\n" });
    const gate = await world.json(["merge-gate", json.pr_url, "--repo", upstream.checkout], { env: fork.env });
    expect(gate.exitCode, gate.stderr).toBe(0);
    git("fetch", fork.pushUrl, json.branch);
    expect(git("merge-base", "FETCH_HEAD", moved)).toBe(moved);
  });

  test("with no upstream chosen, a run says where the PR goes and how to choose", async () => {
    const { upstream, fork, git, run } = await forked();
    const { stderr } = await run();
    expect(stderr).toMatch(/origin is a fork of .*The PR goes to the fork.*gh repo set-default.*round 1/s);
    expect([(await fork.pulls()).length, await upstream.pulls()]).toEqual([1, []]);
    git("config", "story-develop.upstream", "origin");
    expect((await run("--dry-run")).json.notices.join()).not.toContain("fork");
  });

  test("a rule against the branch is found before any spend, by a run and by doctor", async () => {
    const repo = await hostedRepo(world, forge, { ".story-develop.yml": "develop_branch_prefix: bots/\n" });
    await repo.forbidBranches("bots/");
    world.script(approving());
    const refusal = /Cannot push bots\/.* to origin: the (?:ruleset "locked"|branch protection "bots\/\*")/;
    const { exitCode, stderr } = await world.run(world.story(), repo.checkout);
    expect([exitCode, stderr, world.model.turns, world.model.probes]).toEqual([
      20,
      expect.stringMatching(refusal),
      [],
      [],
    ]);
    const { findings } = (await world.json(["doctor", "--repo", repo.checkout, "--no-checks"])).json;
    expect(findings).toContainEqual({ name: "forge", status: "fail", detail: expect.stringMatching(refusal) });
  });

  test("an issue's pictures reach both CLIs as images, if they are on the forge and small enough", async () => {
    world.useRealAgents();
    const repo = await hostedRepo(world, forge);
    const asked = [];
    const elsewhere = await serve(({ url }, response) => response.end(asked.push(url) && png()));
    const { number, url } = await repo.openIssue("maintainer", "Add a greeting", "Soon.");
    const links = [
      await repo.attach(number, "small.png", png()),
      await repo.attach(number, "large.png", Buffer.concat([png(), Buffer.alloc(3.6 * 1024 ** 2)])),
      `${elsewhere.url}/other.png`,
    ];
    const pictures = `<img width="1" alt="Image" src="${links[0]}" />\n![large](${links[1]})\n![other](${links[2]})`;
    await repo.editIssue(number, `${pictures}\n\n## Acceptance criteria\n\n- It looks like the picture\n`);
    world.script(approving());
    const { exitCode, stderr } = await world.run(url, repo.checkout);
    await elsewhere.close();
    expect(exitCode, stderr).toBe(0);
    expect(world.model.turns.map(({ tool, images }) => `${tool} ${images}`).sort()).toEqual([
      "claude image/png",
      "claude image/png",
      "codex image/png",
    ]);
    expect(stderr).toMatch(/picture 2 .*the limit is 3.5 MB each.*picture 3 .*not an attachment on the forge/s);
    expect(asked).toEqual([]);
  });

  test.runIf(name === "GitHub")(
    "a ruleset that the token may bypass, or that the commits meet, stops nothing",
    async () => {
      const repo = await hostedRepo(world, forge);
      const email = (pattern) => [{ type: "committer_email_pattern", parameters: { operator: "ends_with", pattern } }];
      repo.repo.rulesets.push(
        { name: "admins only", bypass: "always", rules: [{ type: "creation" }] },
        { name: "staff", rules: email("@example.com") },
      );
      const problems = async () => (await world.run(world.story(), repo.checkout, ["--dry-run"])).json.problems;
      expect(await problems()).toEqual([]);
      repo.repo.rulesets[1].rules = email("@acme.test");
      expect(await problems()).toEqual([
        expect.stringContaining('must end with "@acme.test", and ours is "operator@example.com"'),
      ]);
    },
  );

  test.runIf(name === "GitHub")(
    "a change to a workflow that the token cannot push is reported at its commit",
    async () => {
      const repo = await hostedRepo(world, forge);
      world.script(approving({ coder: write({ ".github/workflows/greet.yml": "on: push\n" }) }));
      const flags = [...ONE_REVIEWER, "--check-state", "integrity=informational"];
      const { json, stderr } = await world.run(world.story(), repo.checkout, flags);
      expect(stderr).toMatch(
        /greet.yml, and the token lacks the workflow scope.*security.*gh auth refresh.*then deliver/s,
      );
      const env = { GITHUB_TOKEN: "dummy-workflow-token" };
      expect((await world.json(["deliver", json.run_id], { env })).json).toMatchObject({
        status: "succeeded",
        pr_number: 1,
      });
    },
  );
});
