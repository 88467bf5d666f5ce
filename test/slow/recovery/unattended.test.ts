// What the host does with nobody at the keyboard: it comes back, tells its operator, keeps others out and tidies up.
import { execFileSync } from "node:child_process";
import { appendFileSync, chmodSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { isRunning } from "../../../src/host/processes.js";
import { isListedByLsof } from "../../../src/service/owner-only.js";
import { FORGES, hostedRepo } from "../../support/hosted.js";
import { eventually, serve } from "../../support/http.js";
import { hold, namesIn, ONE_REVIEWER, prompted, signal, temporal, untilState } from "../../support/operator.js";
import { descendantsOf, signalAll, withDescendants } from "../../support/processes.js";
import { findProgram, lacks } from "../../support/programs.js";
import { approving, coderDone, findings } from "../../support/script.js";
import { createWorld, readJson, writeFiles } from "../../support/world.js";

const objecting = ({ role }) => (role === "coder" ? `touch a\n${coderDone()}` : findings({}));
const ONE_ROUND = [...ONE_REVIEWER, "--max-rounds", "1"];
const NOBODY = { uid: 65_534, gid: 65_534 };

describe.skipIf(lacks("bwrap", "temporal"))("with nobody there", () => {
  let world;
  let forge;
  beforeEach(async () => {
    forge = await FORGES.GitHub();
    world = await createWorld({ env: forge.env, watcher: "poll_interval_seconds = 1" });
  });
  afterEach(() => Promise.all([world.close(), forge.close()]));

  const configure = (toml) => appendFileSync(join(world.home, ".config/story-develop/config.toml"), `${toml}\n`);
  const delivered = ({ run_dir }) => untilState(run_dir, ({ phase }) => phase === "delivered");

  function program(name, script) {
    writeFiles(world.bin, { [name]: `#!/bin/sh\n${script}\n` });
    chmodSync(join(world.bin, name), 0o755);
  }

  async function killAndAwait(part, how = "SIGKILL") {
    const before = world.service()[part];
    signalAll([before.pid], how);
    await eventually(async () => {
      const now = world.service();
      return now[part].pid !== before.pid && (await isRunning(now.server)) && isRunning(now.worker);
    }, `a new ${part}`);
  }

  test("a detached run finishes although the worker, the server and their watchdog are killed", async () => {
    const { release, reached } = hold(world, approving());
    const { json } = await world.run(world.story(), world.repo(), [...ONE_REVIEWER, "--detach"]);
    await reached();
    const { port } = world.service();
    for (const part of ["worker", "server", "watchdog"]) await killAndAwait(part);
    await killAndAwait("watchdog", "SIGTERM");
    release();
    await delivered(json);
    expect([prompted(world), world.service().port]).toEqual([["coder 1", "security 1"], port]);
  });

  test("a working run, a human gate, a PR's watcher and a schedule go on after the database is destroyed", async () => {
    const repo = await hostedRepo(world, forge);
    world.script(approving());
    await world.run(world.story(), repo.checkout, ONE_REVIEWER);
    world.script(objecting);
    const gate = (await world.run(world.story(), world.repo(), ONE_ROUND)).json;
    const { release, reached } = hold(world, approving());
    const working = (await world.run(world.story(), world.repo(), [...ONE_REVIEWER, "--detach"])).json;
    await reached();

    await world.cli(["eval", "schedule", "create", "weekly", "review", "--every", "1w"]);

    const service = join(world.env.STORY_DEVELOP_HOME, "service");
    for (const name of readdirSync(service)) if (name.startsWith("temporal.db")) rmSync(join(service, name));
    writeFileSync(join(service, "temporal.db"), "half a database ".repeat(1000));
    await killAndAwait("server");
    release();
    await delivered(working);
    await eventually(() => signal(world, gate.workflow_id, "deliver"), "the gate's workflow");
    await delivered(gate);
    await repo.merge(1);
    await eventually(async () => (await world.json(["watch"])).json[0].state === "merged", "the watcher");
    expect(prompted(world)).toEqual(["coder 1", "security 1"]);
    expect((await world.json(["eval", "schedule", "list"])).json).toMatchObject([{ next: expect.any(String) }]);
    expect((await world.json(["spend"])).json.merged_prs.length).toBe(1);
  });

  test("a run that stops says so on the desktop and to on_needs_human, once, and one that is cancelled does not", async () => {
    const [told, shown] = ["told", "shown"].map((name) => join(world.root, name));
    configure(`[notifications]\non_needs_human = "cat >> ${told}"`);
    program("notify-send", `printf '%s\\n' "$@" >> ${shown}`);
    world.script(() => "sleep 600");
    const cancelled = (await world.run(world.story(), world.repo(), [...ONE_REVIEWER, "--detach"])).json;
    await world.cli(["cancel", cancelled.run_id]);
    world.script(objecting);
    const story = world.story("# --help $(reboot)\n\nGreet.\n");
    const { json } = await world.run(story, world.repo(), ONE_ROUND);
    expect(await eventually(() => readJson(told))).toMatchObject({
      run_id: json.run_id,
      reason: "max_rounds",
      actions: expect.arrayContaining([`story-develop resume ${json.run_id}`]),
    });
    expect(await eventually(() => readFileSync(shown, "utf8"))).toMatch(
      /--\nstory-develop: --help \$\(reboot\)\nNot approved/,
    );
  });

  test.skipIf(lacks("install"))(
    "another user of the host reaches none of Temporal's ports, and the owner does",
    async () => {
      world.script(objecting);
      const { json } = await world.run(world.story(), world.repo(), ONE_ROUND);
      const { port, uiPort, server } = world.service();
      // Copies that any user may run.
      const shared = world.folder("shared");
      execFileSync("install", ["-D", "-m", "755", "-t", shared, process.execPath, join(world.bin, "temporal")]);
      const asNobody = (name, ...args) =>
        execa(join(shared, name), args, { ...NOBODY, cwd: "/", env: { HOME: "/" }, extendEnv: false, reject: false });

      const address = ["--address", `127.0.0.1:${port}`, "--client-connect-timeout", "3s"];
      for (const verb of [["signal", "--name", "deliver"], ["show"]]) {
        const { exitCode, stderr } = await asNobody(
          "temporal",
          "workflow",
          ...verb,
          "-w",
          json.workflow_id,
          ...address,
        );
        expect([exitCode, stderr]).toEqual([1, expect.stringContaining("failed reaching server")]);
      }
      const fetchUi = `http.get("http://127.0.0.1:${uiPort}/", () => console.log("in")).on("error", () => console.log("out"))`;
      expect((await asNobody("node", "-e", fetchUi)).stdout).toBe("out");
      expect((await asNobody("node", "-e", `fs.readdirSync("${json.run_dir}")`)).stderr).toContain("EACCES");
      const networkOf = (pid) => execFileSync("readlink", [`/proc/${pid}/ns/net`], { encoding: "utf8" });
      expect(descendantsOf(server.pid).map(networkOf)).not.toContain(networkOf(process.pid));

      const listed = await fetch(`http://127.0.0.1:${uiPort}/api/v1/namespaces/default/workflows`);
      expect(await listed.text()).toContain(json.workflow_id);
      expect(await temporal(world, "workflow", "show", "-w", json.workflow_id)).not.toContain("Signaled");
      await signal(world, json.workflow_id, "deliver");
      await delivered(json);
    },
  );

  test.skipIf(lacks("lsof"))("lsof, which macOS has in place of /proc, tells this user's connection", async () => {
    const answers = [];
    const server = await serve(async ({ socket }, response) => {
      for (const to of [socket.localPort, 1])
        answers.push(await isListedByLsof(socket.remotePort, to, findProgram("lsof")));
      response.end();
    });
    await fetch(server.url);
    await server.close();
    expect(answers).toEqual([true, false]);
  });

  test("init offers a systemd unit, whose command has a run go on after a reboot", async () => {
    const calls = join(world.root, "calls");
    for (const name of ["systemctl", "loginctl"]) program(name, `echo ${name} "$@" >> ${calls}; echo active`);
    expect((await world.cli(["init", "--repo", world.repo()])).stdout).toContain("story-develop service install");
    const { json: status } = await world.json(["service", "install"]);
    expect(status).toMatchObject({ manager: "systemd", installed: true, active: true, todo: [] });
    expect(readFileSync(calls, "utf8")).toMatch(/daemon-reload.*--user enable story-develop-service.*enable-linger/s);
    const unit = readFileSync(status.file, "utf8");
    expect(unit).not.toContain("dummy-");

    world.script((turn) => (turn.role === "coder" && turn.nth === 1 ? "touch early; sleep 600" : approving()(turn)));
    const { json } = await world.run(world.story(), world.repo(), [...ONE_REVIEWER, "--detach"]);
    await eventually(() => existsSync(join(json.run_dir, "worktree/early")), "the edit");
    signalAll(withDescendants([world.service().watchdog.pid]), "SIGKILL");
    const words = (key) =>
      [...unit.matchAll(new RegExp(`^${key}=(.*)`, "gm"))].flatMap(([, line]) =>
        line.match(/"[^"]*"/g).map(JSON.parse),
      );
    const [command, ...args] = words("ExecStart");
    const env = Object.fromEntries(words("Environment").map((each) => each.split(/=(.*)/, 2)));
    const atBoot = execa(command, args, { env, extendEnv: false, reject: false });
    await delivered(json);
    atBoot.kill();
    expect((await world.json(["service", "uninstall"])).json).toMatchObject({ installed: false, running: true });
    expect(existsSync(status.file)).toBe(false);
  });

  test("finished runs lose their work trees and checkpoints, and keep their records and unpublished edits", async () => {
    const checkpoints = world.folder("checkpoints");
    world.git(world.root, "init", "--bare", checkpoints);
    // A ref that could not be deleted when its story closed is left to the clean-up.
    const hook = join(checkpoints, "hooks/update");
    writeFileSync(hook, '#!/bin/sh\ncase "$3" in 00000000*) exit 1;; esac\n', { mode: 0o755 });
    const file = join(world.home, ".config/story-develop/config.toml");
    writeFileSync(
      file,
      readFileSync(file, "utf8").replace("[story_develop]", `$&\ncheckpoint_remote = "${checkpoints}"`),
    );
    world.script(approving());
    const repo = await hostedRepo(world, forge, { ".story-develop.yml": "develop_setup_command: mkdir -p deps/a\n" });
    const flags = [...ONE_REVIEWER, "--test-command", "true", "--no-pr"];
    const finished = (await world.run(world.story(), repo.checkout, flags)).json;
    world.script(objecting);
    const waiting = (await world.run(world.story(), world.repo(), ONE_ROUND)).json;
    world.script(() => "touch unpublished; sleep 600");
    const abandoned = (await world.run(world.story(), world.repo(), [...ONE_REVIEWER, "--detach"])).json;
    await eventually(() => existsSync(join(abandoned.run_dir, "worktree/unpublished")), "the edit");
    for (const verb of ["cancel", "abandon"]) await world.cli([verb, abandoned.run_id]);
    const refs = () => world.git(checkpoints, "for-each-ref", "--format=%(refname:lstrip=2)").split("\n");
    const caches = join(world.env.STORY_DEVELOP_HOME, "dependencies");
    const layers = () => namesIn(caches).flatMap((name) => namesIn(join(caches, name)));
    // One is the installed dependencies, and the other the passing result on the base.
    expect([refs().length, layers().length]).toEqual([3, 2]);

    rmSync(hook);
    configure("[worker]\nkeep_finished_hours = 0\nkeep_caches_days = 0");
    await killAndAwait("worker");
    await eventually(() => layers().length === 0, "the clean-up");
    expect(refs()).toEqual([waiting.task_id]);
    expect([finished, waiting, abandoned].map(({ run_dir }) => namesIn(join(run_dir, "worktree")).length > 0)).toEqual([
      false,
      true,
      true,
    ]);
    expect((await world.cli(["dump", finished.run_id])).stdout).toContain("Implemented.");
    await world.cli(["abandon", waiting.run_id]);
    expect(refs()).toEqual([""]);

    // A delivery that is refused sets it going again, with its files.
    const env = { GITHUB_TOKEN: "wrong" };
    expect((await world.json(["deliver", finished.run_id], { env })).json.complete).toBe(false);
    world.script(approving({ coder: "touch later" }));
    await signal(world, finished.workflow_id, "steer", "--input", '"Add a file."');
    await signal(world, finished.workflow_id, "resume", "--input", '{"open_pr": false}');
    await untilState(finished.run_dir, ({ rounds, phase }) => rounds === 2 && phase === "delivered");
    expect(world.git(repo.checkout, "diff", "--name-status", `main..${finished.branch}`)).toBe(
      "A\tgreeting.txt\nA\tlater",
    );
  });
});
