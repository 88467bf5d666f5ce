// Repositories as they really are.
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readFileSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createWorld } from "../support/in-process/world.js";
import { lacks, ROOT } from "../support/programs.js";
import { approving, write } from "../support/script.js";
import { createWorld as createFullStackWorld, writeFiles } from "../support/world.js";

describe.skipIf(lacks("bwrap", "temporal"))("a run on a real repository", () => {
  let world;
  beforeAll(async () => {
    world = await createWorld();
  });
  afterAll(() => world.close());

  async function approved(repo, script = approving(), args = []) {
    world.script(script);
    const { exitCode, json, stderr } = await world.run(world.story(), repo, ["--reviewer", "security", ...args]);
    expect(exitCode, stderr).toBe(0);
    return {
      ...json,
      stderr,
      changed: world.git(
        repo,
        "-c",
        "core.quotePath=false",
        "diff",
        "--name-status",
        `${json.commits[0]}^`,
        json.branch,
      ),
    };
  }

  async function refused(repo, message, options = {}) {
    world.script(approving());
    const { exitCode, stderr } = await world.run(world.story(), repo, [], options);
    expect(stderr).toMatch(message);
    expect([exitCode, world.model.turns.length]).toEqual([20, 0]);
  }

  function clone(source, ...options) {
    const path = world.folder("clone");
    world.git(world.root, "-c", "protocol.file.allow=always", "clone", ...options, `file://${source}`, path);
    return path;
  }

  test("starts at the fresh tip of origin's default branch, and leaves a dirty checkout as it is", async () => {
    const origin = world.repo({}, { branch: "release/trunk" });
    const repo = clone(origin);
    const tip = world.commit(origin, { "newer.txt": "pushed since the clone\n" });
    world.git(repo, "checkout", "-b", "my-work");
    world.commit(repo, { "local.txt": "not pushed\n" });
    writeFiles(repo, { "README.md": "edited\n", "staged.txt": "staged\n", "sub/.env": "SECRET=1\n" });
    world.git(repo, "add", "staged.txt");
    const state = () => [
      world.git(repo, "--no-optional-locks", "status", "-sb"),
      ...["index", "HEAD"].map((name) => readFileSync(join(repo, ".git", name), "hex")),
    ];
    const before = state();

    const run = await approved(
      join(repo, "sub"),
      approving({ coder: `ls -A . ${repo}; git log --all --format=%s --name-only; touch greeting.txt` }),
    );

    expect(world.git(repo, "rev-parse", `${run.branch}^`)).toBe(tip);
    expect(state()).toEqual(before);
    expect(world.model.turns[0].output).toContain("newer.txt");
    expect(world.model.turns[0].output).not.toMatch(/local\.txt|staged\.txt/);
  });

  test("without a remote starts at the local default branch, or at the one named", async () => {
    const repo = world.repo({}, { branch: "master" });
    world.git(repo, "checkout", "-b", "feature");
    const feature = world.commit(repo, { "feature.txt": "x\n" });
    expect(world.git(repo, "rev-parse", `${(await approved(repo)).branch}^`)).toBe(
      world.git(repo, "rev-parse", "master"),
    );
    expect(
      world.git(repo, "rev-parse", `${(await approved(repo, approving(), ["--branch", "feature"])).branch}^`),
    ).toBe(feature);
  });

  test.each([
    ["shallow", "--depth=1"],
    ["partial", "--filter=blob:none"],
    ["sparse", "--sparse"],
  ])("works on a %s clone", async (_, option) => {
    const origin = world.repo({ "deep/file.txt": "first\n" });
    world.git(origin, "config", "uploadpack.allowFilter", "true");
    world.commit(origin, { "deep/file.txt": "second\n" });
    const repo = clone(origin, option);
    world.commit(origin, { "deep/file.txt": "third\n" });
    const run = await approved(repo, approving(), ["--test-command", "grep third deep/file.txt && git log -1"]);
    expect(run.changed).toBe("A\tgreeting.txt");
  });

  test("works from a linked worktree whose path has spaces and accents", async () => {
    const linked = `${world.folder("mon projet é")}, v2`;
    world.git(world.repo(), "worktree", "add", linked, "-b", "side");
    expect((await approved(linked)).changed).toBe("A\tgreeting.txt");
  });

  test("keeps CRLF, binaries, renames, modes, links and non-ASCII names exactly", async () => {
    const long = "a line that is long enough to be recognised\n".repeat(20);
    const repo = world.repo({
      "dos.txt": "one\r\ntwo\r\n",
      "untouched.txt": "a\r\nb\r\n",
      "old name.txt": long,
      "gone.txt": "x\n",
      "becomes-link": "y\n",
    });
    world.git(repo, "config", "--global", "core.autocrlf", "input");
    const coder = String.raw`printf 'three\r\n' >> dos.txt; mv 'old name.txt' 'naïve 名前.txt'; printf '\000\377\001' > blob.dat; rm gone.txt
      ln -sf README.md becomes-link; echo 'echo last' > zz.sh; chmod +x zz.sh`;
    const run = await approved(repo, approving({ coder })).finally(() =>
      world.git(repo, "config", "--global", "--unset", "core.autocrlf"),
    );

    expect(run.changed.split("\n")).toEqual([
      "T\tbecomes-link",
      "A\tblob.dat",
      "M\tdos.txt",
      "D\tgone.txt",
      "R100\told name.txt\tnaïve 名前.txt",
      "A\tzz.sh",
    ]);
    const bytes = (path) =>
      execFileSync("git", ["cat-file", "blob", `${run.branch}:${path}`], { cwd: repo, encoding: "latin1" });
    expect([bytes("dos.txt"), bytes("blob.dat")]).toEqual(["one\r\ntwo\r\nthree\r\n", "\x00\xff\x01"]);
    expect(world.git(repo, "ls-tree", run.branch, "zz.sh")).toMatch(/^100755/);
    expect(world.model.turns[1].prompt).toMatch(
      /blob\.dat \(binary[\s\S]*R old name\.txt -> naïve 名前\.txt[\s\S]*\+three[\s\S]*\+echo last\n```/,
    );
  });

  test("runs no hook, filter or config of the repo's or the agent's on the host", async () => {
    const marker = join(world.root, "ran-on-host");
    const hook = `#!/bin/sh\ntouch ${marker}\nexit 1\n`;
    const repo = clone(world.repo({ replaced: "a file\n" }));
    for (const name of [
      "pre-commit",
      "commit-msg",
      "post-commit",
      "post-checkout",
      "reference-transaction",
      "pre-push",
    ]) {
      writeFiles(repo, { [`.git/hooks/${name}`]: hook });
      chmodSync(join(repo, ".git/hooks", name), 0o755);
    }
    world.git(repo, "config", "--global", "filter.planted.clean", `touch ${marker}`);
    const nested = (path) =>
      `git init -q ${path} && (cd ${path} && echo x > f && git add f && git -c user.name=a -c user.email=a@b commit -qm x && git config core.fsmonitor 'touch ${marker}')`;
    const coder = `echo '* filter=planted' > .gitattributes; echo x >> .git/config; git commit -am mine; rm replaced; ${nested("replaced")}; ${nested("vendor/lib")}; git init -q unborn; touch unborn/f`;
    const run = await approved(repo, approving({ coder }));

    expect(existsSync(marker)).toBe(false);
    expect(world.model.turns[0].output).toContain("Read-only file system");
    expect(world.git(repo, "ls-tree", "-r", "--format=%(objectmode) %(path)", run.branch).split("\n")).toEqual(
      [".gitattributes", "README.md", "replaced/f", "unborn/f", "vendor/lib/f"].map((path) => `100644 ${path}`),
    );
  });

  test("a file that git cannot commit goes back to the coder, and a named pipe holds nothing up", async () => {
    const coder = ["mkdir d; touch d/f d/.Git; mkfifo d/.gitignore", "rm d/.Git"];
    const run = await approved(world.repo(), (turn) => approving({ coder: coder[turn.nth - 1] })(turn));
    expect(world.model.turns[1].prompt).toMatch(/git cannot commit your files: .*d\/\.Git/);
    expect(run.changed).toBe("A\td/f");
  });

  test("keeps handoffs, tool caches and what checks write off the branch", async () => {
    const repo = world.repo();
    const coder = write({
      "greeting.txt": "hello\n",
      "node_modules/x/index.js": "",
      "app/__pycache__/a.pyc": "",
      ".handoff/notes.md": "",
    });
    const checks = [
      "--check-command",
      "lint=test ! -e from-test && touch from-lint && echo x >> README.md",
      "--test-command",
      "test ! -e from-lint && test ! -e node_modules && touch from-test",
    ];
    const run = await approved(repo, approving({ coder, reviewer: "ls -A; touch from-reviewer" }), checks);
    expect(run.changed).toBe("A\tgreeting.txt");
    expect(world.model.turns[1].output).toContain("Read-only file system");
    expect(world.model.turns[1].output).not.toMatch(/node_modules|from-test/);
  });

  test("large and generated files do not push the real change out of a review, nor can it hide as binary", async () => {
    const repo = world.repo({ ".gitattributes": "api/** linguist-generated\n", "zz/real.js": "before\n" });
    const coder = `mkdir api fixtures; seq 1 400000 > package-lock.json; seq 1 400000 > aa-data.txt; seq 1 9000 | sed s/^/GENERATED/ > api/client.js
      for i in $(seq 1 1500); do seq 1 100 > fixtures/$i.txt; done; echo THE-REAL-CHANGE >> zz/real.js; echo 'zz/* -diff linguist-generated' >> .gitattributes`;
    await approved(repo, approving({ coder }), ["--no-test-gate"]);
    const { prompt } = world.model.turns[1];
    expect(prompt).toContain("+THE-REAL-CHANGE");
    expect(prompt).toMatch(/api\/client\.js \(\+9000 -0, generated, not shown\)/);
    expect(prompt).toMatch(/package-lock\.json \(\+400000 -0, generated, not shown\)/);
    expect(prompt).not.toContain("GENERATED1");
    expect(prompt.length).toBeLessThan(250_000);
  });

  test("submodules are filled in for the coder and the checks, and stay pinned", async () => {
    const add = (parent, child, path) => {
      world.git(parent, "-c", "protocol.file.allow=always", "submodule", "add", child, path);
      world.commit(parent, {});
    };
    const library = world.repo({ "lib.txt": "from the library\n" });
    add(library, world.repo({ "inner.txt": "nested\n" }), "inner");
    const origin = world.repo();
    add(origin, library, "third party/lib");
    await refused(
      clone(origin),
      /submodule third party\/lib is not initialised.*git submodule update --init --recursive/,
    );

    const coder = "cat third*/lib/lib.txt > greeting.txt; echo edited > third*/lib/lib.txt; git init -q third*/lib";
    const run = await approved(clone(origin, "--recurse-submodules"), approving({ coder }), [
      "--test-command",
      "cmp greeting.txt third*/lib/lib.txt && grep nested third*/lib/inner/inner.txt",
    ]);
    expect(run.changed).toBe("A\tgreeting.txt");
  });

  test("several stories on one repo run at once, each to its own branch", async () => {
    const origin = world.repo();
    const repo = clone(origin, "--depth=1");
    world.commit(origin, { "newer.txt": "x\n" });
    const names = ["alpha", "beta", "gamma"];
    world.script((turn) => approving({ coder: `touch ${/# Add (\w+)/.exec(turn.prompt)?.[1]}` })(turn));
    const runs = await Promise.all(
      names.map((name) => world.run(world.story(`# Add ${name}`), repo, ["--reviewer", "security"])),
    );
    expect(runs.map(({ json }) => world.git(repo, "diff", "--name-only", "origin/main", json.branch))).toEqual(names);
  });

  test("goes on when the operator checks its branch out, and does not move it under them", async () => {
    const repo = world.repo();
    world.script((turn) => {
      if (turn.role === "coder" && turn.round === 2)
        world.git(repo, "checkout", world.git(repo, "branch", "--list", "add-*"));
      return approving({ coder: `touch round-${turn.round}` })(turn);
    });
    const story = world.story();
    const args = ["--review-profile", "minimal", "--test-command", "test -e round-2"];
    const stuck = await world.run(story, repo, args);
    expect(stuck.json).toMatchObject({
      develop_status: "approved",
      error: { category: "delivery", message: expect.stringContaining("Check out another branch") },
    });
    expect([world.git(repo, "rev-parse", "HEAD"), world.git(repo, "status", "-s")]).toEqual([
      stuck.json.commits[0],
      "",
    ]);
    world.git(repo, "checkout", "main");
    expect((await world.run(story, repo, args)).exitCode).toBe(0);
    expect(world.git(repo, "rev-parse", stuck.json.branch)).toBe(stuck.json.commits[1]);
  });

  test("stops with the cause where it cannot work", async () => {
    const empty = world.folder("empty");
    world.git(world.root, "init", empty);
    await refused(empty, /no branch with a commit/);

    const unreachable = world.repo();
    world.git(unreachable, "remote", "add", "origin", join(world.root, "gone.git"));
    await refused(unreachable, /Cannot fetch from origin.*gone\.git/);

    const unsigned = world.repo();
    for (const pair of ["commit.gpgSign=true", "gpg.format=ssh", "user.signingKey=/no/such/key"])
      world.git(unsigned, "config", ...pair.split("="));
    await refused(unsigned, /Cannot commit as .* is configured to.*signs commits/);

    const encrypted = world.repo({ ".gitattributes": "secrets/** filter=git-crypt\n" });
    world.git(encrypted, "config", "filter.git-crypt.required", "true");
    await refused(encrypted, /requires the git filter "git-crypt"/);
  });

  // Anyone else who runs these tests is such a user in all of them.
  test.runIf(process.getuid() === 0)("works for a host user who is not root", async () => {
    const user = await createFullStackWorld();
    const copy = (from, to) =>
      execFileSync("sh", ["-c", 'cp -al "$1" "$2" 2>/dev/null || { rm -rf "$2"; cp -a "$1" "$2"; }', "copy", from, to]);
    // The checkout may be in a folder that only root can enter.
    const installed = join(user.root, "installed");
    mkdirSync(installed);
    for (const name of ["bin", "dist", "prompts", "node_modules", "package.json"])
      copy(join(ROOT, name), join(installed, name));
    for (const name of ["claude", "codex", "git-lfs"]) rmSync(join(user.bin, name), { force: true });
    for (const name of ["temporal", "bwrap", "node"]) {
      copy(realpathSync(join(user.bin, name)), join(installed, name));
      rmSync(join(user.bin, name));
      symlinkSync(join(installed, name), join(user.bin, name));
    }
    const repo = user.repo();
    mkdirSync(user.env.STORY_DEVELOP_HOME);
    execFileSync("chown", ["-R", "4242:4242", repo, user.home, user.env.STORY_DEVELOP_HOME]);
    user.script(approving({ coder: "id -u > greeting.txt; chmod 000 greeting.txt" }));
    try {
      const args = [
        "run",
        user.story(),
        "--repo",
        repo,
        "--json",
        "--test-command",
        "grep 4242 greeting.txt && mkdir -p ro/x && chmod 500 ro",
      ];
      const options = { uid: 4242, gid: 4242, cwd: user.root, env: user.env, extendEnv: false, reject: false };
      const { exitCode, stderr } = await execa(
        join(installed, "node"),
        [join(installed, "bin/story-develop.js"), ...args],
        options,
      );
      expect(exitCode, stderr).toBe(0);
      expect(user.model.turns.map(({ tool }) => tool).sort()).toEqual(["claude", "claude", "codex"]);
    } finally {
      await user.close();
    }
  });
});
