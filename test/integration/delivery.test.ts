import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startGitea } from "../support/gitea.js";
import { startGitHub } from "../support/github.js";
import { eventually, lossyProxy } from "../support/http.js";
import { createWorld } from "../support/in-process/world.js";
import { lacks } from "../support/programs.js";
import { approving, findings, write } from "../support/script.js";
import { expectStoryToReachPr } from "../support/story-to-pr.js";
import { STORY, writeFiles } from "../support/world.js";

const ONE_REVIEWER = ["--reviewer", "security"];

describe.skipIf(lacks("bwrap", "temporal", "gitea", "git-lfs"))("delivering a story", () => {
  let world;
  let gitea;
  let github;
  beforeAll(async () => {
    [gitea, github] = await Promise.all([startGitea(), startGitHub()]);
    world = await createWorld({ env: { ...gitea.env, ...github.env } });
  });
  afterAll(async () => {
    await Promise.all([world?.close(), gitea?.close(), github?.close()]);
    expect(github.violations).toEqual([]);
  });

  test("a story reaches a Gitea PR under bubblewrap with both real CLIs, and no secret is stored", async () => {
    world.useFullStack();
    const { json } = await expectStoryToReachPr(world, gitea, [], "bwrap");
    const history = execFileSync(
      join(world.bin, "temporal"),
      ["workflow", "show", "-w", json.workflow_id, "-o", "json", "--address", `127.0.0.1:${world.service().port}`],
      { env: world.env, encoding: "utf8" },
    );
    const payloads = [...history.matchAll(/"data": ?"([^"]+)"/g)].map(([, data]) => atob(data)).join();
    expect(payloads).toContain(json.run_id);
    expect(payloads).not.toMatch(new RegExp(`dummy-|${gitea.token}|broken links|accented letter|normalize`));
    const grep = spawnSync("grep", ["-rlE", `dummy-|${gitea.token}`, world.env.STORY_DEVELOP_HOME]);
    expect([String(grep.stdout), grep.status]).toEqual(["", expect.toBeOneOf([1, 2])]);
  });

  test("a GitHub PR has the story, criteria, verdicts, checks, cost and template, and the settings for it", async () => {
    const repo = world.repo({
      ".github/PULL_REQUEST_TEMPLATE.md": "## Checklist\r\n- [ ] Docs updated\r\n",
      ".story-develop.yml":
        'develop_test_command: test -f greeting.txt\ndevelop_pr_draft: true\ndevelop_pr_labels: [agent]\ndevelop_branch_prefix: story/\ndevelop_commit_message: "feat: {title} (round {round})"\n',
    });
    const hosted = github.host(world, repo);
    world.script(approving({ summary: "Greets as asked. dummy-anthropic-key" }));
    const { exitCode, json, stderr } = await world.run(world.story(), repo, ["--notify-github-login", "maintainer"]);

    expect(exitCode, stderr).toBe(0);
    expect(json.branch).toBe(`story/add-a-greeting-${json.run_id}`);
    expect(hosted.pulls).toMatchObject([
      {
        head: json.branch,
        base: "main",
        title: "Add a greeting",
        draft: true,
        labels: ["agent"],
        reviewers: ["maintainer"],
      },
    ]);
    for (const part of [
      "The repo needs a greeting.",
      "AC-1: greeting.txt says hello",
      "Round 1, **security** (claude, `claude-sonnet-5-5`): LGTM.",
      "Greets as asked. \\[redacted\\]",
      "| test | required | passed |",
      "after 1 round",
      "Cost: $0.02",
      "\n## Checklist\n- [ ] Docs updated",
    ]) {
      expect(hosted.pulls[0].body).toContain(part);
    }
    expect(world.git(hosted.path, "log", "-1", "--format=%s|%an <%ae>|%cn", json.branch)).toBe(
      "feat: Add a greeting (round 1)|Operator <operator@example.com>|Operator",
    );
  });

  test("nothing in a story or a handoff closes an issue, mentions anyone or renders, even after a squash merge", async () => {
    const repo = world.repo();
    const hosted = await gitea.host(world, repo, { isPrivate: false });
    await gitea.addUser("bystander");
    await gitea.api("POST", `${hosted.path}/issues`, { title: "Must stay open" });
    const hostile =
      "Closes #1, fixes operator/" +
      hosted.name +
      "#1 @bystander\n````\n<img src=x> ![a](http://127.0.0.1/a.png)\nresolves: #1 @bystander";
    world.script(approving({ summary: hostile }));
    const { json } = await world.run(
      world.story(`# Fixes #1 for @bystander\n\n${hostile}\n\n\`\`\`\`\n\n## Acceptance criteria\n\n- closes #1\n`),
      repo,
      ONE_REVIEWER,
    );

    const [pr] = await hosted.pulls();
    expect(json.pr_url).toBe(pr.html_url);
    const html = await gitea.render(hosted, pr.body);
    expect(html).toContain("&lt;img src=x&gt;");
    expect(html).not.toMatch(/<img|class="mention"|ref-issue/);
    const commits = world.git(repo, "log", "--format=%B", `main..${json.branch}`);
    expect(`${pr.title}\n${commits}`).not.toMatch(/[#@]/);

    await gitea.merge(hosted, pr.number, {
      Do: "squash",
      MergeTitleField: pr.title,
      MergeMessageField: `${pr.body}\n${commits}`,
    });
    // Pushes are handled in order, so once this one has closed its issue the merge has had its chance.
    const control = await gitea.api("POST", `${hosted.path}/issues`, { title: "Control" });
    await gitea.api("POST", `${hosted.path}/contents/control`, {
      content: btoa("x"),
      message: `Closes #${control.number}`,
    });
    await eventually(
      async () => (await gitea.api("GET", `${hosted.path}/issues/${control.number}`)).state === "closed",
      "the control issue to close",
    );
    expect((await gitea.api("GET", `${hosted.path}/issues/1`)).state).toBe("open");
  });

  test("two starts at once make one run, a third replays it, and so does one after the state is lost", async () => {
    const repo = world.repo();
    const hosted = github.host(world, repo);
    const story = world.story();
    world.script(approving());
    const [first, second] = await Promise.all([
      world.run(story, repo, ONE_REVIEWER),
      world.run(story, repo, ONE_REVIEWER),
    ]);
    expect(first.exitCode, first.stderr).toBe(0);
    expect(second.json).toEqual(first.json);

    const noCredentials = { env: { ANTHROPIC_API_KEY: undefined, GITHUB_TOKEN: undefined } };
    expect(await world.run(story, repo, [], noCredentials)).toMatchObject({ exitCode: 0, json: first.json });

    rmSync(dirname(first.json.run_dir), { recursive: true });
    expect(await world.run(story, repo, ONE_REVIEWER)).toMatchObject({
      exitCode: 0,
      json: { pr_url: first.json.pr_url, cost_usd: 0 },
    });
    expect([world.model.turns.length, hosted.pulls.length]).toEqual([2, 1]);
  });

  test("a PR created whose reply was lost is adopted", async () => {
    const repo = world.repo();
    const hosted = await gitea.host(world, repo);
    const proxy = await lossyProxy(gitea.url, ({ method }, { ok }) => method === "POST" && ok);
    world.script(approving());
    const { exitCode, json, stderr } = await world
      .run(world.story(), repo, ONE_REVIEWER, { env: { GITEA_URL: proxy.url } })
      .finally(() => proxy.close());
    expect(exitCode, stderr).toBe(0);
    expect(stderr).toContain(`adopted ${json.pr_url}`);
    expect(await hosted.pulls()).toMatchObject([{ html_url: json.pr_url }]);
  });

  test("a rejected push is a failure, and leaves the run deliverable at no further cost", async () => {
    const repo = world.repo();
    const hosted = github.host(world, repo);
    const hook = join(hosted.path, "hooks/pre-receive");
    writeFiles(hosted.path, { "hooks/pre-receive": "#!/bin/sh\necho pushes are frozen >&2\nexit 1\n" });
    chmodSync(hook, 0o755);
    const story = world.story();
    world.script(approving());

    const rejected = await world.run(story, repo, ONE_REVIEWER);
    expect(rejected).toMatchObject({
      exitCode: 1,
      json: {
        status: "failed",
        develop_status: "approved",
        error: { category: "delivery" },
        escalation: { reason: "delivery" },
      },
    });
    expect(rejected.json).not.toHaveProperty("pr_url");
    expect(rejected.stderr).toMatch(
      new RegExp(`pushes are frozen[\\s\\S]*story-develop deliver ${rejected.json.run_id}`),
    );
    expect((await world.json(["deliver", rejected.json.run_id])).exitCode).toBe(1);

    rmSync(hook);
    const delivered = await world.run(story, repo, ONE_REVIEWER);
    expect(delivered).toMatchObject({ exitCode: 0, json: { status: "succeeded", commits: rejected.json.commits } });
    expect([world.model.turns.length, hosted.pulls.length]).toEqual([2, 1]);
  });

  test("a run that was not approved opens no PR until a deliver signal, and that PR says so", async () => {
    const repo = world.repo();
    const hosted = github.host(world, repo);
    world.script((turn) =>
      turn.role === "coder" ? approving()(turn) : findings({ rationale: "It greets the wrong person." }),
    );
    const { json } = await world.run(world.story(), repo, [...ONE_REVIEWER, "--max-rounds", "1"]);
    expect([json.develop_status, hosted.pulls.length]).toEqual(["max_rounds", 0]);

    execFileSync(
      join(world.bin, "temporal"),
      [
        "workflow",
        "signal",
        "-w",
        json.workflow_id,
        "--name",
        "deliver",
        "--address",
        `127.0.0.1:${world.service().port}`,
      ],
      { env: world.env },
    );
    const pr = await eventually(() => hosted.pulls[0], "the PR");
    expect(pr.body).toMatch(
      /\*\*Not approved\.\*\* The run stopped as `max_rounds`[\s\S]*\*\*Blocking:\*\*.*greets the wrong person/,
    );
  });

  test("--no-pr needs no token, pushes nothing, and leaves the branch and the PR's text", async () => {
    const repo = world.repo();
    const hosted = await gitea.host(world, repo, { isPrivate: false });
    world.script(approving());
    const { exitCode, json } = await world.run(world.story(), repo, [...ONE_REVIEWER, "--no-pr"], {
      env: { GITEA_TOKEN: undefined },
    });
    expect([exitCode, json.status, json.pr_url]).toEqual([0, "succeeded", undefined]);
    expect(world.git(repo, "show", `${json.branch}:greeting.txt`)).toBe("hello");
    expect(await gitea.api("GET", `${hosted.path}/branches`)).toHaveLength(1);
    expect(readFileSync(json.artifacts.pr_text, "utf8")).toMatch(/^# Add a greeting\n[\s\S]*\*\*Approved\*\*/);
  });

  test("an SSH remote is reached with the operator's ssh, and commits carry their signature", async () => {
    const repo = world.repo();
    const hosted = await gitea.host(world, repo);
    const key = join(world.home, "id_ed25519");
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
    const publicKey = readFileSync(`${key}.pub`, "utf8");
    await gitea.api("POST", "/user/keys", { title: "laptop", key: publicKey });
    writeFileSync(join(world.home, "signers"), `operator@example.com ${publicKey}`);
    const config = {
      "remote.origin.url": `ssh://git@127.0.0.1:${gitea.sshPort}/operator/${hosted.name}.git`,
      "core.sshCommand": `ssh -F /dev/null -i ${key} -o IdentitiesOnly=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null`,
      "commit.gpgSign": "true",
      "gpg.format": "ssh",
      "user.signingKey": key,
      "gpg.ssh.allowedSignersFile": join(world.home, "signers"),
    };
    for (const [name, value] of Object.entries(config)) world.git(repo, "config", name, value);
    world.script(approving());
    const { exitCode, json, stderr } = await world.run(world.story(), repo, ONE_REVIEWER);
    expect(exitCode, stderr).toBe(0);
    expect(await hosted.pulls()).toMatchObject([{ head: { sha: json.commits[0] } }]);
    expect(world.git(repo, "log", "-1", "--format=%G? %GS", json.branch)).toBe("G operator@example.com");
  });

  test("LFS files are real in the sandbox, and a new one is pushed to LFS", async () => {
    const source = world.repo();
    world.git(source, "lfs", "install", "--local");
    world.commit(source, {
      ".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n",
      "old.bin": "old content\n",
    });
    const hosted = await gitea.host(world, source, { isPrivate: false });
    // This clone has the pointer and not the content.
    const repo = world.folder("clone");
    world.git(world.root, "clone", `${gitea.url}/operator/${hosted.name}.git`, repo);
    world.script(approving({ coder: `cat old.bin\n${write({ "new.bin": "new content\n" })}` }));
    const { exitCode, json, stderr } = await world.run(world.story(), repo, [
      ...ONE_REVIEWER,
      "--test-command",
      "grep -x 'old content' old.bin && grep -x 'new content' new.bin",
    ]);

    expect(exitCode, stderr).toBe(0);
    expect(world.model.turns[0].output).toContain("old content");
    expect(world.git(repo, "diff", "--name-only", `main..${json.branch}`)).toBe("new.bin");
    expect(world.git(repo, "show", `${json.branch}:new.bin`)).toContain("oid sha256:");
    expect(await (await fetch(`${gitea.url}/operator/${hosted.name}/media/branch/${json.branch}/new.bin`)).text()).toBe(
      "new content\n",
    );
  });

  test("a token that is missing, wrong or cannot push is refused before any turn", async () => {
    const [onGitea, onGitHub] = [world.repo(), world.repo()];
    await gitea.host(world, onGitea);
    github.host(world, onGitHub);
    world.script(approving());
    for (const [repo, env, message] of [
      [onGitea, { GITEA_TOKEN: undefined }, /no token for it. Set GITEA_URL, and GITEA_TOKEN/],
      [onGitea, { GITEA_TOKEN: "wrong-token" }, /the token was refused.*GITEA_TOKEN/],
      [
        onGitea,
        { GITEA_TOKEN: await gitea.tokenFor("operator", ["read:repository"]) },
        /Cannot push to origin.*write access/,
      ],
      [onGitHub, { GITHUB_TOKEN: undefined }, /no token for it. Set GITHUB_TOKEN/],
      [onGitHub, { GITHUB_TOKEN: undefined, GH_TOKEN: github.readOnlyToken }, /the token cannot push/],
    ]) {
      const { exitCode, stderr } = await world.run(world.story(STORY), repo, [], { env });
      expect(stderr).toMatch(message);
      expect(exitCode).toBe(20);
    }
    expect(world.model.turns).toEqual([]);
  });

  test("the token of `gh auth token` serves when no variable has one", async () => {
    const repo = world.repo();
    const hosted = github.host(world, repo);
    const bin = world.folder("gh");
    writeFiles(bin, { gh: `#!/bin/sh\n[ "$1 $2" = "auth token" ] && echo ${github.token}\n` });
    chmodSync(join(bin, "gh"), 0o755);
    world.script(approving());
    const { exitCode } = await world.run(world.story(), repo, ONE_REVIEWER, {
      env: { GITHUB_TOKEN: undefined, PATH: `${bin}:${world.env.PATH}` },
    });
    expect([exitCode, hosted.pulls.length]).toEqual([0, 1]);
  });
});
