import { copyFileSync, cpSync, existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { startGitea } from "../../support/gitea.js";
import { findProgram, lacks, ROOT } from "../../support/programs.js";
import { approving } from "../../support/script.js";
import { createWorld, readJson, withNpm } from "../../support/world.js";

const NOBODY = 65534;

test.skipIf(lacks("bwrap", "temporal", "gitea"))(
  "the README's commands take an ordinary user from the tarball to a PR, with no install script run",
  async () => {
    const [, block] = /```sh\n(npm install --global .*?)```/s.exec(readFileSync(join(ROOT, "README.md"), "utf8"));
    const [install, ...commands] = block.split("\n");
    const gitea = await startGitea();
    const world = await createWorld({ env: { ...gitea.env, STORY_DEVELOP_HOME: undefined } });
    const [source, empty, prefix] = ["source", "empty", "prefix"].map((name) => join(world.root, name));
    const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
    const env = { ...world.env, PATH: `${prefix}/bin:${world.env.PATH}` };
    const asUser = (script) =>
      execa("bash", ["-ec", script], {
        ...user,
        cwd: empty,
        env,
        extendEnv: false,
        stdin: "ignore",
        reject: false,
        all: true,
      });
    try {
      // Packing the checkout itself would rebuild what the other tests are running.
      for (const name of [
        ...readJson(ROOT, "package.json").files,
        "package.json",
        "LICENSE",
        "scripts",
        "node_modules/ini",
      ])
        cpSync(join(ROOT, name), join(source, name), { recursive: true });
      mkdirSync(empty);
      await execa("npm", ["pack", "--pack-destination", empty], { cwd: source });
      rmSync(source, { recursive: true });
      const npm = { npm_config_prefix: prefix, npm_config_ignore_scripts: "true", npm_config_prefer_offline: "true" };
      await execa("bash", ["-ec", install], { cwd: empty, env: npm });

      // The agent CLIs are to be the package's own, and nothing may lead into the checkout.
      for (const name of ["claude", "codex", "git-lfs", "temporal", "bwrap"])
        rmSync(join(world.bin, name), { force: true });
      for (const name of ["temporal", "bwrap"]) copyFileSync(findProgram(name), join(world.bin, name));
      rmSync(join(world.home, ".config"), { recursive: true });
      withNpm(world);
      const repo = world.repo({
        "package.json": JSON.stringify({ scripts: { test: "node index.js" } }),
        "index.js": "",
      });
      const hosted = await gitea.host(world, repo);
      cpSync(repo, join(world.home, "code/app"), { recursive: true });
      if (user.uid) await execa("chown", ["-R", `${NOBODY}:${NOBODY}`, world.home]);
      world.script(approving());

      const { exitCode, all } = await asUser(
        commands.filter((line) => !line.startsWith("story-develop ui")).join("\n"),
      );
      expect([exitCode, all], all).toEqual([0, expect.stringContaining("Ready for a story.")]);
      expect((await hosted.pulls()).map(({ html_url }) => all.includes(html_url))).toEqual([true]);
      expect(world.model.turns.map(({ tool }) => tool).sort()).toEqual(["claude", "claude", "codex"]);

      const rest = await asUser(`
        story-develop eval validate --case ts-loan-renewal
        ls ${prefix}/lib/node_modules/story-develop/{LICENSE,image/Dockerfile}
        coproc story-develop ui
        read -r url <&"\${COPROC[0]}"
        node -e 'fetch(process.argv[1].replace("?", "main.js?")).then((r) => r.text()).then(console.log)' "$url"
        kill $COPROC_PID`);
      expect([rest.exitCode, rest.all.includes("Needs you")], rest.all).toEqual([0, true]);

      // As a project's dependency it has its CLIs' launchers on PATH, and claude's was never set up.
      const launchers = `${prefix}/lib/node_modules/story-develop/node_modules/.bin`;
      const viaNpx = await asUser(`cd ~/code/app; PATH=${launchers}:$PATH story-develop doctor --no-checks`);
      expect(viaNpx.exitCode, viaNpx.all).toBe(0);
    } finally {
      await asUser("story-develop stop");
      await Promise.all([world.close(), gitea.close()]);
    }
  },
);

test.skipIf(lacks("bwrap", "temporal"))("npm installs it globally from a git URL", async () => {
  const world = await createWorld();
  try {
    const [source, prefix] = ["source", "prefix"].map((name) => join(world.root, name));
    const { stdout: tracked } = await execa("git", ["ls-files", "-co", "--exclude-standard", ":!test"], { cwd: ROOT });
    for (const name of tracked.split("\n").filter((each) => existsSync(join(ROOT, each))))
      cpSync(join(ROOT, name), join(source, name));
    world.git(source, "init");
    world.commit(source, {});
    const env = { npm_config_prefix: prefix, npm_config_prefer_offline: "true" };
    await execa("npm", ["install", "--global", `git+file://${source}`], { cwd: world.root, env });
    rmSync(source, { recursive: true });

    for (const name of ["claude", "codex"]) rmSync(join(world.bin, name));
    world.script(approving());
    const args = ["run", world.story(), "--repo", world.repo(), "--json"];
    const options = { env: world.env, extendEnv: false, reject: false };
    const { stdout, stderr } = await execa(join(prefix, "bin/story-develop"), args, options);
    expect(JSON.parse(stdout).develop_status, stderr).toBe("approved");
  } finally {
    await world.close();
  }
});

test("the Temporal SDK is pinned, since a worker refuses a workflow bundle of any other version", () => {
  const { version } = readJson(ROOT, "node_modules/@temporalio/worker/package.json");
  const names = ["activity", "client", "worker", "workflow"].map((name) => `@temporalio/${name}`);
  expect(readJson(ROOT, "package.json").dependencies).toMatchObject(
    Object.fromEntries(names.map((name) => [name, version])),
  );
});
