// What every sandbox must do, driven through the supervisor as a turn or a check is.

import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { MODEL_PORT, PROXY_PORT } from "../../src/sandbox/sandbox.js";
import { cancelJob, ensureJob } from "../../src/supervisor/jobs.js";
import { eventually, serve } from "./http.js";
import { meterIn } from "./meter.js";
import { processesWith } from "./processes.js";
import { readJson, scratchFolder } from "./world.js";

const CLOSED = { open: false, allow: [], registries: [], proxy: {}, certificates: [] };

export function sandboxContract(open) {
  let root;
  let sandbox;
  let server;
  let made = 0;
  beforeAll(async () => {
    root = scratchFolder("sandbox");
    sandbox = await open();
    server = await serve((request, response, body) => response.end(`${request.url} ${body.length}`));
  });
  afterAll(async () => {
    await server.close();
    rmSync(root, { recursive: true, force: true });
  });

  function job(script, { input = "", ...overrides } = {}) {
    const dir = join(root, `job-${++made}`);
    const [workspace, readOnly] = [join(dir, "workspace"), join(dir, "read-only")];
    for (const folder of [workspace, readOnly]) mkdirSync(folder, { recursive: true });
    writeFileSync(join(dir, "prompt.md"), input);
    writeFileSync(join(readOnly, "given"), "given\n");
    const order = {
      name: `story-contract-${process.pid}-${made}`,
      sandbox,
      mounts: [
        { source: workspace, target: "/workspace", writable: true },
        { source: readOnly, target: "/story/context", writable: false },
      ],
      argv: ["sh", "-c", script],
      env: {},
      timeoutSeconds: 120,
      logBytes: 16 * 1024 * 1024,
      secrets: [],
      ...overrides,
      limits: { memoryMb: 2048, processes: 1000, diskMb: 1000, ...overrides.limits },
      network: { ...CLOSED, ...overrides.network },
    };
    const log = (name) => readFileSync(join(dir, `${name}.log`), "utf8");
    return {
      dir,
      workspace,
      started: () => eventually(() => existsSync(join(workspace, "started")), "the job to start"),
      async run(signal = new AbortController().signal) {
        const exit = await ensureJob(dir, async () => order, signal);
        return { ...exit, stdout: log("stdout"), stderr: log("stderr") };
      },
    };
  }
  const nodeJob = (code, overrides) => job("", { argv: ["node", "-e", code], ...overrides });
  /** A sleep that no other process on the host has in its command line. */
  const uniqueSleep = () => `9${process.pid}${++made}`;
  const viaProxy = (url, host = new URL(url).host) =>
    `require("http").get({ host: "127.0.0.1", port: ${PROXY_PORT}, path: "${url}", headers: { host: "${host}" } }, (r) => { console.log(r.statusCode); r.pipe(process.stdout) })`;

  test("gives a command its input and environment, and keeps its output and exit code", async () => {
    const result = await job('cat; echo "$GREETING from $PWD"; echo oops >&2; exit 3', {
      input: "é\n",
      env: { GREETING: "hello" },
    }).run();
    expect(result).toMatchObject({ end: "exited", code: 3, stdout: "é\nhello from /workspace\n", stderr: "oops\n" });
  });

  test("carries megabytes in and out whole", async () => {
    const input = "0123456789abcde\n".repeat(300_000);
    const { stdout } = await job("cat", { input }).run();
    expect(stdout === input).toBe(true);
  });

  test("goes on when both ways are full at once", async () => {
    const input = "x".repeat(20_000_000);
    const script = "head -c 20000000 /dev/zero & head -c 20000000 /dev/zero >&2 & wc -c > count; wait";
    const jobs = [1, 2, 3].map(() => job(script, { input, logBytes: 1000, timeoutSeconds: 20 }));
    expect(await Promise.all(jobs.map(async ({ run }) => (await run()).end))).toEqual(jobs.map(() => "exited"));
    expect(readFileSync(join(jobs[0].workspace, "count"), "utf8").trim()).toBe("20000000");
  });

  test("keeps the start and the end of endless output, in bounded space", async () => {
    const flood = job("echo first; yes | head -c 50000000; echo last", { logBytes: 1000 });
    const { stdout } = await flood.run();
    expect([stdout.slice(0, 6), stdout.slice(-5)]).toEqual(["first\n", "last\n"]);
    expect(statSync(join(flood.dir, "stdout.log")).size).toBeLessThan(1.2e6);
  });

  test("reports the exit of a command whose output is still queued when it ends", async () => {
    const floods = [3, 5, 7, 9, 11, 13].map((size) => job(`yes | head -c ${size}123456`, { timeoutSeconds: 60 }).run());
    expect((await Promise.all(floods)).map(({ end }) => end)).toEqual(Array(6).fill("exited"));
  });

  test("reports a program that is not there as exit 127", async () => {
    expect(await job("", { argv: ["no-such-program"] }).run()).toMatchObject({
      end: "exited",
      code: 127,
      stderr: expect.stringContaining("no-such-program"),
    });
  });

  test("writes to writable mounts and /tmp, and nowhere else", async () => {
    const attempt = job(
      "for path in /workspace/a /tmp/b /story/context/c; do touch $path 2>/dev/null && echo $path; done; for path in / /etc /usr; do test -w $path && echo $path; done; cat /story/context/given",
    );
    expect((await attempt.run()).stdout).toBe("/workspace/a\n/tmp/b\ngiven\n");
    expect(existsSync(join(attempt.workspace, "a"))).toBe(true);
  });

  test("runs as a named user that is not root and has no capabilities", async () => {
    const { stdout } = await job("id -un; id -u; grep CapEff /proc/self/status").run();
    expect(stdout).toMatch(/^agent\n[1-9]\d*\nCapEff:\s+0+\n$/);
  });

  test("sees neither the host's files nor its environment", async () => {
    const secret = join(root, "secret");
    writeFileSync(secret, "host only");
    process.env.CONTRACT_CANARY = "host only";
    const { stdout } = await job(`cat ${secret}; env`).run();
    expect(stdout).not.toMatch(/host only/);
    expect(stdout).toContain("PWD=/workspace");
  });

  test("is still supervised after connections that were dropped as they were made", async () => {
    const code = `for (let i = 0; i < 300; i++) { const s = require("net").connect(${PROXY_PORT}, "127.0.0.1", () => s.resetAndDestroy()) }`;
    expect(await nodeJob(code).run()).toMatchObject({ end: "exited", code: 0 });
  });

  test("has no network of its own", async () => {
    const { stdout } = await nodeJob(
      `console.log(Object.keys(require("os").networkInterfaces()).join()); require("net").connect(${server.port}, "127.0.0.1").on("error", (e) => console.log(e.code))`,
    ).run();
    expect(stdout).toBe("lo\nECONNREFUSED\n");
  });

  const modelAt = (baseUrl) => ({
    tool: "claude",
    standIn: "stand-in",
    meter: meterIn(root),
    access: { api: "anthropic", baseUrl, headers: { "x-api-key": "Real-key-1" }, secrets: ["Real-key-1"] },
  });
  const askModel = (body) =>
    `fetch("http://127.0.0.1:${MODEL_PORT}/v1/messages", { method: "POST", headers: { "x-api-key": "stand-in" }, body: ${body} })`;

  test("reaches a model gateway on the host's loopback through the broker", async () => {
    const code = `${askModel('"x".repeat(3e6)')}.then((r) => r.text()).then(console.log)`;
    const { stdout } = await nodeJob(code, { network: { model: modelAt(`${server.url}/gateway/`) } }).run();
    expect(stdout).toBe("/gateway/v1/messages 3000000\n");
  });

  test("has each part of the model's answer before the next is sent, and never the key", async () => {
    let workspace;
    const model = await serve(async (request, response) => {
      response.write("first\n");
      await eventually(() => existsSync(join(workspace, "seen")), "the first part to arrive");
      response.end(request.headers["x-api-key"]);
    });
    const code = `${askModel('""')}.then(async (r) => { for await (const part of r.body) require("fs").appendFileSync("seen", part) })`;
    const asking = nodeJob(code, { network: { model: modelAt(model.url) } });
    workspace = asking.workspace;
    await asking.run();
    await model.close();
    expect(readFileSync(join(workspace, "seen"), "utf8")).toBe("first\n[redacted]");
  });

  test("has a known secret taken out of its log, however the output is cut", async () => {
    const { stdout, redacted } = await job("printf 'a Secret-'; sleep 0.2; echo 1234 b", {
      secrets: ["Secret-1234"],
    }).run();
    expect([stdout, redacted]).toEqual(["a [redacted] b\n", true]);
  });

  test("is ended when it uses more memory than it may", async () => {
    const code = "globalThis.held = Buffer.alloc(600e6, 1); setTimeout(() => {}, 60_000)";
    const { code: exitCode } = await nodeJob(code, { limits: { memoryMb: 200 } }).run();
    expect(exitCode).toBe(137);
  });

  test("cannot keep more processes than it may", async () => {
    const many = "i=0; while [ $i -lt 150 ]; do sleep 30 & i=$((i+1)); done; wait; echo all ran";
    const { stdout, code } = await job(many, { limits: { processes: 64 } }).run();
    expect([stdout, code > 0]).toEqual(["", true]);
  });

  test("is ended when it keeps on forking", async () => {
    const code = `setInterval(() => require("child_process").spawn("sleep", ["600"]).on("error", () => {}), 5)`;
    const ended = await nodeJob(code, { limits: { processes: 64 } }).run();
    expect(ended).toMatchObject({ code: 137, stderr: expect.stringContaining("more than 64 processes") });
  });

  test("is ended when it writes more than it may, and loses the large files but not its edits", async () => {
    const filling = job("echo edit > kept; mkdir a; while :; do yes | head -c 5000000 >> a/large; sleep 0.05; done", {
      limits: { diskMb: 40 },
    });
    expect(await filling.run()).toMatchObject({
      code: 137,
      stderr: expect.stringContaining("more than 40 MB to disk"),
    });
    expect(["kept", "a/large"].map((name) => existsSync(join(filling.workspace, name)))).toEqual([true, false]);
  });

  test("is ended when it prints without end", async () => {
    const { code, stdout, stderr } = await job("yes", { logBytes: 1000, timeoutSeconds: 600 }).run();
    expect([code, stderr]).toEqual([137, expect.stringContaining("printed more than 1 GB")]);
    expect(stdout.length).toBeLessThan(4 * 1024 ** 2);
  });

  test.each(["127.0.0.1", "localhost"])("is refused the host's loopback by the proxy, as %s", async (host) => {
    expect((await nodeJob(viaProxy(`http://${host}:${server.port}/signal`)).run()).stdout).toMatch(
      /^403\n.*network_allow/,
    );
  });

  test("reaches a listed host through the proxy, by request and by tunnel", async () => {
    const network = { allow: [`127.0.0.1:${server.port}`] };
    expect((await nodeJob(viaProxy(`${server.url}/package`), { network }).run()).stdout).toBe("200\n/package 0");
    const tunnel = `require("http").request({ host: "127.0.0.1", port: ${PROXY_PORT}, method: "CONNECT", path: "127.0.0.1:${server.port}" })
      .on("connect", (_, socket) => { socket.write("GET /tunnelled HTTP/1.0\\r\\n\\r\\n"); socket.pipe(process.stdout) }).end()`;
    expect((await nodeJob(tunnel, { network }).run()).stdout).toContain("/tunnelled 0");
  });

  test("cannot name another site to a listed host, in a header or in the URL", async () => {
    const site = await serve(({ headersDistinct }, response) => response.end(headersDistinct.host.join()));
    const listed = `127.0.0.1:${site.port}`;
    const ask = async (...request) =>
      (await nodeJob(viaProxy(...request), { network: { allow: [listed] } }).run()).stdout;
    const answers = [await ask(`${site.url}/`, "other.invalid"), await ask(`http://other.invalid@${listed}/`)];
    await site.close();
    expect(answers).toEqual([`200\n${listed}`, expect.stringMatching(/^400\n/)]);
  });

  test("ends what a command leaves in the background", async () => {
    const marker = uniqueSleep();
    expect(await job(`sleep ${marker} & echo done`).run()).toMatchObject({ code: 0, stdout: "done\n" });
    expect(processesWith(marker)).toEqual([]);
  });

  test("is ended at its deadline", async () => {
    const marker = uniqueSleep();
    expect(await job(`trap "" TERM; sleep ${marker}`, { timeoutSeconds: 1 }).run()).toMatchObject({
      end: "timed_out",
      code: null,
    });
    expect(processesWith(marker)).toEqual([]);
  });

  test("is ended by a cancel", async () => {
    const marker = uniqueSleep();
    const sleeper = job(`touch started; sleep ${marker}`);
    const running = sleeper.run();
    await sleeper.started();
    expect(processesWith(marker)).not.toEqual([]);
    await cancelJob(sleeper.dir);
    expect((await running).end).toBe("cancelled");
    expect(processesWith(marker)).toEqual([]);
  });

  test("does not outlive its supervisor", async () => {
    const marker = uniqueSleep();
    const sleeper = job(`touch started; sleep ${marker}`);
    const running = sleeper.run();
    await sleeper.started();
    process.kill(readJson(sleeper.dir, "keeper.json").pid, "SIGKILL");
    expect((await running).end).toBe("lost");
    await eventually(() => processesWith(marker).length === 0, "the sandbox to end");
  });

  test("is not touched by the cancel of a job that its supervisor ran earlier", async () => {
    const supervisorOf = ({ dir }) => readJson(dir, "keeper.json").pid;
    const finished = new Map();
    // A supervisor is idle only a moment after its job has ended.
    for (let tries = 0; tries < 10; tries++) {
      const next = job("touch started; until [ -e go ]; do sleep 0.05; done");
      const running = next.run();
      await next.started();
      const earlier = finished.get(supervisorOf(next));
      if (earlier) await cancelJob(earlier.dir);
      writeFileSync(join(next.workspace, "go"), "");
      expect(await running).toMatchObject({ end: "exited", code: 0 });
      if (earlier) return;
      finished.set(supervisorOf(next), next);
    }
    expect.unreachable("no supervisor took a second job");
  });

  test("runs once, however many ask for it and whoever stops waiting", async () => {
    const once = job("echo ran >> count; touch started; until [ -e go ]; do sleep 0.05; done; cat count");
    const impatient = new AbortController();
    const [first, second] = [once.run(impatient.signal).catch(() => "stopped waiting"), once.run()];
    await once.started();
    impatient.abort();
    expect(await first).toBe("stopped waiting");
    const adopter = once.run();
    writeFileSync(join(once.workspace, "go"), "");
    for (const result of [await second, await adopter, await once.run()])
      expect(result).toMatchObject({ code: 0, stdout: "ran\n" });
  });
}
