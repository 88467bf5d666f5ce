// Runs that tell a real ntfy server, and a webhook on loopback that checks signatures.
import { spawn } from "node:child_process";
import { appendFileSync, readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Webhook } from "standardwebhooks";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { queueDigestIfDue } from "../../../src/client/digest.js";
import { Home } from "../../../src/host/home.js";
import { cleanUp } from "../../../src/maintenance/cleanup.js";
import { queueMessage, sendQueuedMessages } from "../../../src/notifiers/chat/outbox.js";
import { notifyOfWatch } from "../../../src/notifiers/run-notices.js";
import { ASKING_STORY, asking, QUESTION } from "../../support/asking-story.js";
import { startGitHub } from "../../support/github.js";
import { eventually, freePort, serve } from "../../support/http.js";
import { createWorld } from "../../support/in-process/world.js";
import { ONE_REVIEWER } from "../../support/operator.js";
import { findProgram, lacks } from "../../support/programs.js";
import { approving } from "../../support/script.js";

const SECRET = "whsec_c2VjcmV0LW9mLXRoZS10ZXN0";
const HOUR_MS = 3600_000;

describe.skipIf(lacks("bwrap", "temporal", "ntfy"))("chat", () => {
  let world;
  let github;
  let ntfy;
  let topic;
  let hook;
  let received;
  let refusal;
  beforeAll(async () => {
    github = await startGitHub();
    world = await createWorld({ env: github.env });
    const address = `127.0.0.1:${await freePort()}`;
    ntfy = spawn(findProgram("ntfy"), ["serve", "--listen-http", address], { env: {}, stdio: "ignore" });
    await eventually(() => fetch(`http://${address}/v1/health`), "ntfy");
    topic = `http://${address}/night`;
    hook = await serve(({ headers }, response, body) => {
      if (refusal) return response.writeHead(...refusal).end();
      received.push(new Webhook(SECRET).verify(body, headers));
      response.end();
    });
    appendFileSync(
      join(world.home, ".config/story-develop/config.toml"),
      `[notifications]\ndigest_at = "00:00"\n
[[notifications.channels]]\nkind = "webhook"\nurl = "${hook.url}/hush"\nsecret = "${SECRET}"\n
[[notifications.channels]]\nkind = "ntfy"\nurl = "${topic}"\nevents = ["needs_you", "pr_ready"]\n`,
    );
  });
  beforeEach(() => {
    received = [];
    refusal = undefined;
  });
  afterAll(async () => {
    ntfy?.kill();
    await Promise.all([world?.close(), github?.close(), hook?.close()]);
  });

  const readTopic = async () =>
    (await (await fetch(`${topic}/json?poll=1`)).text()).split("\n").flatMap((line) => (line ? JSON.parse(line) : []));
  const send = (hoursLater = 0) => sendQueuedMessages(Home.of(world.env), world.env, Date.now() + hoursLater * HOUR_MS);
  function hostedRepo() {
    const repo = world.repo();
    github.host(world, repo);
    return repo;
  }
  async function reachCeiling() {
    world.script(approving());
    const { json } = await world.run(world.story(), hostedRepo(), [...ONE_REVIEWER, "--max-cost-usd", "0.001"]);
    await send();
    return json;
  }

  test("gets a question with the command that answers it, and then the PR, each once", async () => {
    const [story, repo] = [world.story(ASKING_STORY), hostedRepo()];
    world.script(asking);
    const { json } = await world.run(story, repo);
    await world.run(story, repo);
    const { pr_url } = (await world.json(["resume", json.run_id, "--answer", "Only 5xx."])).json;
    await world.run(story, repo);
    await send();
    expect(received).toMatchObject([
      { event: "needs_you", text: expect.stringContaining(QUESTION), run_id: json.run_id },
      { event: "pr_ready", title: "Retry failed webhooks", links: [pr_url] },
    ]);
    expect(await readTopic()).toMatchObject([
      { priority: 4, message: expect.stringContaining(`story-develop resume ${json.run_id} --answer TEXT`) },
      { title: expect.stringMatching(/^PR ready: Retry failed webhooks/), click: pr_url },
    ]);
  });

  test("gets no message twice while its cause lasts, however long that is and whatever is cleaned up", async () => {
    const home = Home.of(world.env);
    const needsHuman = { id: "once", reason: "conflict_unresolved", detail: "It conflicts." };
    const layers = [{ kind: "host", source: join(world.home, ".config/story-develop/config.toml"), values: {} }];
    const watch = { needsHuman, repo: world.repo(), number: 1, url: "https://forge.example/pull/1", layers };
    const monthAgo = new Date(Date.now() - 30 * 24 * HOUR_MS);
    for (let polls = 0; polls < 3; polls++) {
      await notifyOfWatch(home, "watch", watch, world.env);
      await send();
      await cleanUp(home, { keep_finished_hours: 24, keep_caches_days: 0 }, world.env, expect.unreachable);
      for (const name of readdirSync(home.notices)) utimesSync(join(home.notices, name), monthAgo, monthAgo);
    }
    expect(received).toMatchObject([{ text: "It conflicts." }]);
  });

  test("that is limited gets its message when it says so, and a channel gets only its own events", async () => {
    const before = await readTopic();
    refusal = [429, { "retry-after": "1800" }];
    const { run_id } = await reachCeiling();
    refusal = undefined;
    await send();
    expect(received).toEqual([]);
    const outbox = join(world.env.STORY_DEVELOP_HOME, "outbox");
    expect(readFileSync(join(outbox, readdirSync(outbox)[0]), "utf8")).not.toContain("hush");
    await Promise.all([send(1), send(1)]);
    expect(received).toMatchObject([{ event: "ceiling_reached", run_id }]);
    expect([readdirSync(outbox), await readTopic()]).toEqual([[], before]);
  });

  test("that refuses for good is logged without its address, and doctor says so too", async () => {
    refusal = [404];
    await reachCeiling();
    const log = readFileSync(join(world.env.STORY_DEVELOP_HOME, "service/notify.log"), "utf8");
    expect(log).toMatch(/webhook at 127.0.0.1:\d+ answers with the status 404, and the message is dropped/);
    const examine = async () =>
      (await world.json(["doctor", "--repo", world.repo(), "--no-checks", "--notify"])).json.findings.find(
        ({ name }) => name === "chat",
      );
    expect(await examine()).toMatchObject({ status: "fail", detail: expect.stringContaining("404") });
    refusal = undefined;
    expect([(await examine()).status, received]).toMatchObject(["ok", [{ title: "A test" }]]);
  });

  test("gets a message that came while the config file had a mistake in it", async () => {
    const file = join(world.home, ".config/story-develop/config.toml");
    const good = readFileSync(file, "utf8");
    writeFileSync(file, `${good}[[`);
    const message = {
      event: "ceiling_reached",
      title: "Late",
      text: "",
      commands: [],
      links: [],
      project: null,
      story_id: null,
      run_id: null,
    };
    await queueMessage(Home.of(world.env), "late", message, file, world.env);
    await send();
    expect(received).toEqual([]);
    writeFileSync(file, good);
    await send();
    expect(received).toEqual([message]);
  });

  test("gets one digest a day, of the PRs, the stops and the spend since the last", async () => {
    const digest = async (hoursLater) => {
      await queueDigestIfDue(Home.of(world.env), world.env, Date.now() + hoursLater * HOUR_MS);
      await send();
    };
    await digest(0);
    await digest(0);
    const { total_usd } = (await world.json(["spend"])).json;
    expect(received).toMatchObject([
      {
        event: "digest",
        title: `1 PR, 2 waiting for you, $${total_usd.toFixed(2)} spent`,
        text: expect.stringMatching(/Opened:\n- Retry failed webhooks[\s\S]*cost_exceeded/),
        links: [expect.stringContaining("/pull/1")],
      },
    ]);
    await digest(25);
    expect(received[1].title).toBe("0 PRs, 2 waiting for you, $0.00 spent");
  });
});
