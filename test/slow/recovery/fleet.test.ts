import { once } from "node:events";
import { connect, createSecureServer } from "node:http2";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { createIdentity } from "../../../src/supervisor/network/authority.js";
import { startUi } from "../../support/browser.js";
import { inHand } from "../../support/daemon.js";
import { createHost, startTemporal } from "../../support/fleet.js";
import { startGitea } from "../../support/gitea.js";
import { eventually, freePort } from "../../support/http.js";
import { startLithos, TRIGGER } from "../../support/lithos.js";
import { hold, ONE_REVIEWER, prompted } from "../../support/operator.js";
import { lacks } from "../../support/programs.js";
import { approving, coderDone, findings, lgtm } from "../../support/script.js";
import { createWorld, writeFiles } from "../../support/world.js";

const NO_CAPS = "max_open_delivered_prs = 0\nmax_open_delivered_prs_total = 0";
const twoRounds = ({ role, round }) =>
  role === "coder" ? `touch file-${round}\n${coderDone()}` : round === 1 ? findings({}) : lgtm();

describe.skipIf(lacks("bwrap", "temporal", "gitea"))("hosts that share a Temporal server", () => {
  let temporal;
  let gitea;
  let laptop;
  const hosts = [];
  beforeAll(async () => {
    [temporal, gitea] = await Promise.all([startTemporal(), startGitea()]);
    laptop = await createWorld({ env: { TEMPORAL_ADDRESS: temporal.address } });
  });
  afterEach(() => Promise.all(hosts.splice(0).map((host) => host.close())));
  afterAll(() => Promise.all([laptop?.close(), gitea?.close(), temporal?.teardown()]));

  async function fleet(names, { toml, env = {}, poll } = {}) {
    const repo = await gitea.host(laptop, laptop.repo());
    const shared = { TEMPORAL_ADDRESS: temporal.address, ...gitea.env, ...env };
    const where = { origin: `${gitea.url}/operator/${repo.name}.git`, pushUrl: repo.pushUrl };
    for (const name of names) hosts.push(await createHost(name, { ...where, env: shared, poll, toml: toml?.(name) }));
    return repo;
  }
  const listed = async (host) => (await laptop.json(["list"])).json.filter((run) => host.test(run.host));

  test("spread 30 stories, lose one host for good, move its runs, and end with 30 PRs", async () => {
    const toml = () => `[orchestrator]\nmax_concurrent_runs = 3\n${NO_CAPS}`;
    const repo = await fleet(["red", "green", "blue"], { toml, poll: 10 });
    const [red, green, blue] = hosts;
    const { id } = await gitea.api("POST", `${repo.path}/labels`, { name: TRIGGER, color: "#ededed" });
    for (let number = 1; number <= 30; number++)
      await gitea.api("POST", `${repo.path}/issues`, { title: `Story ${number}`, body: "Add a file.", labels: [id] });
    // Round 1 leaves the check red.
    const script = ({ round }) => `touch file-${round}\n${coderDone()}`;
    const flags = ["--review-profile", "minimal", "--test-command", "test -e file-2"];
    hold(red, script, ({ round }) => round === 2);
    for (const host of [green, blue]) host.script(({ round }) => `touch file-${round} file-2\n${coderDone()}`);
    await Promise.all(hosts.map((host) => host.startDaemon(flags)));

    await eventually(() => prompted(red).filter((turn) => turn === "coder 2").length === 3, "red's three runs");
    red.kill();
    const lost = await listed(/^red$/);
    expect(lost).toMatchObject(Array(3).fill({ phase: "developing", round: 2 }));
    for (const [index, { run_id }] of lost.entries()) {
      const to = index === 0 ? "green" : "blu";
      const moved = await laptop.json(["resume", run_id, "--host", to, "--detach"]);
      expect(moved.json, moved.stderr).toMatchObject({ run_id, host: expect.stringMatching(to) });
    }

    const allPulls = () => gitea.api("GET", `${repo.path}/pulls?state=all&limit=50`);
    await eventually(async () => (await allPulls()).length >= 15, "half of the PRs");
    await eventually(async () => (await allPulls()).length >= 30, "30 PRs");
    const runs = await eventually(async () => {
      const all = await listed(/^(?:red|green|blue)$/);
      return all.every(({ phase }) => phase === "delivered") && all;
    }, "every run to be delivered");
    const pulls = await allPulls();
    expect(pulls.map(({ title }) => title).sort()).toEqual(
      Array.from({ length: 30 }, (_, at) => `Story ${at + 1}`).sort(),
    );
    expect(runs.map(({ branch }) => branch).sort()).toEqual(pulls.map(({ head }) => head.ref).sort());
    for (const { name } of [green, blue]) expect(runs.filter(({ host }) => host === name).length).toBeGreaterThan(5);
    // No first round was paid for twice, and the moved runs kept theirs.
    const turns = [green, blue].flatMap(prompted);
    expect([1, 2].map((round) => turns.filter((turn) => turn === `coder ${round}`).length)).toEqual([27, 3]);
    for (const { branch } of lost) {
      const files = await gitea.api("GET", `${repo.path}/contents?ref=${branch}`);
      expect(files.map(({ name }) => name)).toEqual(["README.md", "file-1", "file-2"]);
    }
  });

  test("answer each other's runs, and one that comes back after its run has moved pushes nothing", async () => {
    const port = await freePort();
    const toml = (name) => (name === "east" ? `[worker]\nmetrics = "127.0.0.1:${port}"` : "");
    const repo = await fleet(["west", "east"], { toml });
    const [west, east] = hosts;
    for (const host of hosts) host.startWorker();
    west.script(twoRounds);
    const story = west.story();
    const { json } = await west.run(story, west.checkout, [...ONE_REVIEWER, "--max-rounds", "1", "--detach"]);
    const shown = await eventually(async () => (await laptop.json(["attach", json.task_id])).json.run_id, "the run");
    expect((await laptop.cli(["dump", shown])).stdout).toMatch(/is on the host west: max_rounds, round 1, \$0\.01/);
    expect((await laptop.cli(["list"])).stdout).toMatch(/HOST[\s\S]*west .* max_rounds, needs you/);
    const refused = await laptop.json(["resume", shown, "--max-rounds", "1"]);
    expect([refused.exitCode, refused.json.error.message]).toEqual([2, expect.stringContaining("leaves none")]);
    const ui = await startUi(laptop);
    const page = (path, init) =>
      fetch(new URL(`/api/runs/${json.task_id}/${shown}${path}`, ui.url), {
        headers: { authorization: `Bearer ${new URL(ui.url).searchParams.get("token")}` },
        ...init,
      }).then((response) => response.json());
    const answers = [await page("/asking"), await page("", { method: "POST", body: '{"name":"abandon","stop":2}' })];
    await ui.close();
    expect(answers).toMatchObject([
      { stop: 1, choices: ["resume", "deliver", "redevelop", "abandon"] },
      { error: expect.stringContaining("moved on") },
    ]);
    expect((await laptop.cli(["steer", shown, "Use tabs."])).exitCode).toBe(0);
    const stays = await laptop.json(["resume", shown, "--host", "west", "--detach"]);
    expect([stays.exitCode, stays.json.phase]).toEqual([0, "waiting"]);

    west.kill();
    expect((await laptop.cli(["resume", shown, "--host", "north"])).stderr).toMatch(/No worker .* north/);
    east.script(twoRounds);
    const moved = await laptop.json([
      "resume",
      shown,
      "--host",
      "east",
      "--repo",
      east.checkout,
      "--answer",
      "Keep it.",
    ]);
    expect([moved.exitCode, moved.json], moved.stderr).toMatchObject([
      0,
      { host: "east", phase: "delivered", round: 2 },
    ]);
    expect(prompted(east)).toEqual(["coder 2", "security 2"]);
    expect(east.model.turns[0].prompt).toMatch(/Add a greeting[\s\S]*security\/f-001[\s\S]*Use tabs[\s\S]*Keep it/);
    const metrics = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
    for (const line of [
      /^story_develop_runs\{status="delivered",host="east"\} 1$/m,
      /^story_develop_turn_seconds_count\{.*role="coder".*\} 1$/m,
      /^story_develop_cost_usd_total\{.*\} 0\.00\d+$/m,
      /^story_develop_queue_wait_seconds_count\{.*queue="turns".*\} [1-9]$/m,
    ])
      expect(metrics).toMatch(line);

    // Its own record has the run still waiting, and Temporal is made to forget the move.
    const before = await repo.pulls();
    const alone = { env: { TEMPORAL_ADDRESS: undefined } };
    const back = await west.cli(["deliver", shown], alone);
    expect([back.exitCode, back.stderr]).toEqual([1, expect.stringContaining("moved to the host east")]);
    expect((await west.cli(["redevelop", shown], alone)).stderr).toContain("moved to the host east");
    await west.cli(["stop"], alone);
    expect((await repo.pulls()).map(({ head }) => head.sha)).toEqual([before[0].head.sha]);
  });

  test("pass a Lithos task's claim on with its run, and the first host lets go of it on its return", async () => {
    const lithos = await startLithos();
    const repo = await fleet(["one", "two"], { env: { LITHOS_URL: lithos.url } });
    const [one, two] = hosts;
    const held = hold(one, twoRounds, ({ round }) => round === 2);
    const id = lithos.addStory();
    await one.startDaemon(ONE_REVIEWER);
    await held.reached();
    one.kill();
    two.script(twoRounds);
    await two.startDaemon(ONE_REVIEWER);
    const moved = await two.json(["resume", id, "--host", "here"]);
    expect(moved.json, moved.stderr).toMatchObject({ host: "two", phase: "delivered" });
    await eventually(() => lithos.gatesOf(id).some(({ metadata }) => metadata.gate_type === "pr"), "the PR gate");

    await (await one.startDaemon(ONE_REVIEWER)).logged({ event: "elsewhere", host: "two" });
    expect([inHand(one), prompted(one).length, (await repo.pulls()).length]).toEqual([[], 3, 1]);
    await gitea.merge(repo, 1);
    await eventually(() => lithos.tasks.get(id).status === "completed", "the task to be completed");
    await lithos.close();
  });

  test("reach it over TLS, with an API key", async () => {
    const identity = await createIdentity(["127.0.0.1"]);
    const upstream = connect(`http://${temporal.address}`).on("error", () => {});
    const keys = new Set();
    const front = createSecureServer(identity).on("stream", (stream, headers) => {
      keys.add(headers.authorization);
      const inner = upstream.request({ ...headers, ":scheme": "http" });
      const trailers = {};
      for (const each of [stream, inner]) each.on("error", () => {});
      inner.on("trailers", (given) => Object.assign(trailers, given));
      inner.on("response", (given) => {
        if (stream.destroyed) return;
        stream.respond(given, "grpc-status" in given ? { endStream: true } : { waitForTrailers: true });
        inner.pipe(stream.on("wantTrailers", () => stream.sendTrailers(trailers)));
      });
      stream.on("close", () => inner.close()).pipe(inner);
    });
    await once(front.listen(0, "127.0.0.1"), "listening");
    writeFiles(laptop.root, { "ca.pem": identity.authority });
    const env = {
      TEMPORAL_ADDRESS: `127.0.0.1:${front.address().port}`,
      TEMPORAL_API_KEY: "dummy-temporal-key",
      TEMPORAL_TLS_SERVER_CA_CERT_PATH: join(laptop.root, "ca.pem"),
    };
    await fleet(["secure"], { env });
    const [host] = hosts;
    host.startWorker();
    host.script(approving());
    const { json, stderr } = await host.run(host.story(), host.checkout, ONE_REVIEWER);
    upstream.destroy();
    front.close();
    expect([json.develop_status, [...keys]], stderr).toEqual(["approved", ["Bearer dummy-temporal-key"]]);
  });
});
