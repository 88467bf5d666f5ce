// The Linear tracker against its stand-in, with no run.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { ForgeHttp, getRateLimitWait } from "../../../src/forges/http.js";
import { isLastingInputError } from "../../../src/lib/errors.js";
import { Linear } from "../../../src/trackers/linear/client.js";
import { linear as tracker } from "../../../src/trackers/linear/index.js";
import { makeStatusCommentId } from "../../../src/trackers/linear/rules/comments.js";
import { ACCOUNT } from "../../../src/trackers/linear/rules/operations.js";
import { makeLinearRef } from "../../../src/trackers/linear/rules/ref.js";
import { ensurePrLink, ensureStateType } from "../../../src/trackers/linear/write-back.js";
import { parseDispatchConfig } from "../../../src/trackers/rules/config.js";
import { memorySchema } from "../../../src/trackers/rules/memory.js";
import { WITHDRAWN } from "../../../src/trackers/rules/status-comment.js";
import { sendJson, serve } from "../../support/http.js";
import { startLinear } from "../../support/linear/server.js";
import { USERS } from "../../support/linear/workspace.js";
import { TRIGGER } from "../../support/lithos.js";

let linear;
beforeEach(async () => {
  linear = await startLinear();
});
afterEach(() => linear.close());

function createQueue(projects = { demo: { repo: "/demo", linear_team: "eng" } }) {
  const config = { ...parseDispatchConfig({ projects }, "config.toml"), path: "config.toml" };
  const warn = vi.fn();
  const context = { config, env: linear.env, http: new ForgeHttp(), memory: memorySchema.parse({}), warn };
  return Object.assign(tracker.createQueues(context)[0], { warn });
}

const findObjection = async (queue = createQueue()) => queue.findObjection((await queue.offers())[0]);
const open = (ref) => tracker.open(ref, { env: linear.env });
const repeat = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const SLACK = { botActor: { type: "slack" } };

describe("the queue", () => {
  test("reads every page of issues, labels, relations, sub-issues and history", async () => {
    const issue = linear.addIssue({ by: "guest", priority: 1 });
    linear.label(issue, "member", TRIGGER);
    for (let index = 0; index < 70; index++) {
      const other = linear.addIssue({ labels: [TRIGGER] });
      linear.label(issue, "member", `label-${index}`);
      if (index % 2) linear.relate(other, "blocks", issue);
      else issue.children.push(other);
    }
    linear.setState(linear.issues[1], "Duplicate");
    const queue = createQueue();
    const offers = await queue.offers();
    const offer = offers.find(({ tracker: { id } }) => id === issue.id);
    const blockers = await queue.listBlockers(offer);
    expect([offers.length, blockers.length, offer.priority]).toEqual([70, 70, "highest"]);
    expect(blockers.filter(({ isOpen }) => !isOpen).map(({ name }) => name)).toEqual(["ENG-2"]);
    expect(await queue.findObjection(offer)).toBeUndefined();
  });

  test("polls with one small request, though it has several teams and issues that cannot start", async () => {
    const [refused, blocked] = [linear.addIssue({ by: "guest" }), linear.addIssue({ team: "OPS", labels: [TRIGGER] })];
    linear.label(refused, "guest", TRIGGER);
    linear.relate(refused, "blocks", blocked);
    const queue = createQueue({ app: { repo: "/a", linear_team: "ENG" }, ops: { repo: "/b", linear_team: "OPS" } });
    async function poll() {
      for (const offer of await queue.offers())
        if ((await queue.listBlockers(offer)).length === 0) await queue.findObjection(offer);
    }
    await poll();
    linear.requests.length = 0;
    await poll();
    expect(linear.requests.map(({ complexity }) => complexity < 2500)).toEqual([true]);
  });

  test("gives an issue to the project whose label it has, and to none if two could have it", async () => {
    const queue = createQueue({
      rest: { repo: "/rest", linear_team: "ENG" },
      app: { repo: "/app", linear_team: "ENG", linear_label: "repo:app" },
      web: { repo: "/web", linear_team: "ENG", linear_label: "web" },
      typo: { repo: "/typo", linear_team: "NEG" },
    });
    linear.addIssue({ title: "plain", labels: ["Trigger/Story-Develop"] });
    linear.addIssue({ title: "app", labels: [TRIGGER, "repo/app"] });
    linear.addIssue({ title: "both", labels: [TRIGGER, "repo/app", "web"] });
    linear.addIssue({ title: "similar", labels: ["about story-develop"] });
    linear.addIssue({ title: "elsewhere", team: "OPS", labels: [TRIGGER] });
    expect((await queue.offers()).map(({ title, project }) => `${title} ${project}`)).toEqual([
      "app app",
      "plain rest",
    ]);
    expect(queue.warn.mock.calls).toEqual([
      ["typo", expect.stringContaining("is NEG, which LINEAR_API_KEY cannot see")],
      ["app", expect.stringContaining("ENG-3 is not started, since it could belong to app or web")],
    ]);
  });

  test.for([
    ["a guest", { by: "guest" }],
    ["an app", { by: "app" }],
    ["a bot", SLACK],
    ["an integration", { integrationSourceType: "email" }],
    ["an outside user", { externalUserCreator: { id: "1" } }],
    ["Asks", { asksRequester: USERS.colleague }],
    ["Asks, for an outside user", { asksExternalUserRequester: { id: "1" } }],
  ])("needs a member to label again an issue that %s created with the label", async ([, fields]) => {
    const queue = createQueue();
    const issue = linear.addIssue({ ...fields, labels: [TRIGGER] });
    expect(await findObjection(queue)).toContain("not put on by a member");
    linear.label(issue, "colleague", TRIGGER);
    expect(await findObjection(queue)).toBeUndefined();
  });

  test.for([["guest"], ["app"], ["suspended"], ["nobody"], ["member", SLACK]])(
    "refuses a label that %s put on a member's issue",
    async ([by, fields]) => {
      linear.label(linear.addIssue(), by, TRIGGER, fields);
      expect(await findObjection()).toContain("not put on by a member");
    },
  );

  test("lets members edit a labelled issue, and nobody else", async () => {
    const issue = linear.addIssue({ labels: [TRIGGER] });
    linear.edit(issue, "colleague", "Clearer.");
    expect(await findObjection()).toBeUndefined();
    linear.edit(issue, "guest", "Something else.");
    expect(await findObjection()).toContain("its text has changed");
    linear.label(issue, "member", TRIGGER);
    expect(await findObjection()).toBeUndefined();
  });

  test("notices a guest's edit that the history leaves out, before and after the story is started", async () => {
    const queue = createQueue();
    const issue = linear.addIssue({ by: "guest" });
    linear.label(issue, "member", TRIGGER);
    const [offer] = await queue.offers();
    Object.assign(issue, { description: "Something else.", updatedAt: new Date(Date.now() + 5000).toISOString() });
    expect(await queue.findObjection(offer)).toContain("has just changed");
    expect(await findObjection(queue)).toContain("its text has changed");
    await expect((await open(offer.tracker)).fetch()).rejects.toThrow("was edited after it was labelled");
  });

  test("takes up an abandoned issue only once it is labelled again", async () => {
    const issue = linear.addIssue({ labels: [TRIGGER] });
    await (await open(makeLinearRef(issue))).writeStatus(WITHDRAWN, { shown: null, heard: 0, notice: null });
    expect(await findObjection()).toContain("taken up since");
    linear.label(issue, "member", TRIGGER);
    expect(await findObjection()).toBeUndefined();
  });
});

describe("a story", () => {
  const STOPPED = { state: "stopped", pr: null, question: { key: "q", summary: "/story abandon", retry: "start" } };
  let issue;
  let story;
  let syncState;
  beforeEach(async () => {
    issue = linear.addIssue();
    story = await open(makeLinearRef(issue));
    syncState = { shown: null, question: null, heard: 0, notice: null };
  });
  const ask = async () =>
    Object.assign(syncState, await story.writeStatus(STOPPED, syncState), { shown: "x", question: STOPPED.question });
  const readInput = () => story.readInput(STOPPED, syncState);

  test("is answered only by a member in person, after the question, however long the thread", async () => {
    linear.say(issue, "member", "/story redevelop");
    await ask();
    for (const by of ["guest", "app", "suspended", "nobody"]) linear.say(issue, by, "/story abandon");
    linear.say(issue, "member", "/story abandon", SLACK);
    linear.say(issue, "member", "/story abandon", { externalUser: { id: "1" } });
    expect(await readInput()).toBeUndefined();

    const { createdAt } = linear.say(issue, "member", "/story resume Go on.");
    repeat(60, () => linear.say(issue, "colleague", "Agreed."));
    expect(await readInput()).toEqual({ answer: { verb: "resume", text: "Go on.", comment: Date.parse(createdAt) } });
  });

  test("keeps one status comment, and an answer, when the reply to its write is lost", async () => {
    linear.losesReplyTo = "commentCreate";
    await expect(ask()).rejects.toThrow("Linear cannot be reached");
    linear.say(issue, "member", "/story resume");
    await ask();
    expect(issue.comments.map(({ editedAt }) => editedAt)).toEqual([undefined, undefined]);
    expect((await readInput()).answer.verb).toBe("resume");
  });

  test("takes no other comment for its status, and writes that again if it is deleted", async () => {
    const body = "**story-develop** is done.";
    linear.say(issue, "member", body);
    linear.say(issue, "guest", body, { id: makeStatusCommentId(issue.id, randomUUID()) });
    linear.label(issue, "member", TRIGGER);
    expect(await findObjection()).toBeUndefined();
    await ask();
    issue.comments.pop();
    await ask();
    expect(issue.comments.map((comment) => comment.body)).toEqual([body, body, expect.stringContaining("not start")]);
  });

  test.for([
    ["Backlog", "started", "In Progress"],
    ["In Review", "started", "In Review"],
    ["In Review", "completed", "Done"],
    ["Done", "started", "Done"],
    ["Canceled", "completed", "Canceled"],
    ["Duplicate", "completed", "Duplicate"],
  ])("in %s that should be %s ends up in %s", async ([before, type, after]) => {
    linear.setState(issue, before);
    await ensureStateType(new Linear(linear.env), issue.id, type);
    expect(issue.state.name).toBe(after);
  });

  test("leaves alone a link to its PR that is there already", async () => {
    issue.attachments.push({ url: "https://forge.example/pull/1", title: "Theirs" });
    await ensurePrLink(new Linear(linear.env), issue.id, { url: "https://forge.example/pull/1", number: 1 });
    expect(issue.attachments.map(({ title }) => title)).toEqual(["Theirs"]);
  });

  test("goes on, and reports it, if Linear refuses the link to its PR", async () => {
    const done = { ...WITHDRAWN, state: "done", pr: { url: "not an address", number: 1 } };
    expect((await story.writeStatus(done, syncState)).trouble).toContain("Linear refused a request: Invalid URL");
    expect([issue.state.name, issue.comments.length]).toEqual(["Done", 1]);
  });

  test("ends when its issue is archived or deleted, but not when it moves to a team that the key cannot see", async () => {
    const { team } = issue;
    issue.team = { ...linear.teams.find((each) => each !== team), isVisible: false };
    await expect(readInput()).rejects.toThrow("Give the key access to its team");
    issue.team = team;
    issue.archivedAt = linear.now();
    expect(await readInput()).toEqual({ closed: "The issue was archived." });
    expect([await story.writeStatus(WITHDRAWN, syncState), issue.comments]).toEqual([{}, []]);
    issue.trashed = true;
    expect(await readInput()).toEqual({ closed: "The issue was deleted." });
  });
});

describe("a failure", () => {
  const fail = (env) => new Linear({ ...linear.env, ...env }).send(ACCOUNT).catch((error) => error);

  test("of the rate limit waits for its reset, and at most five minutes", async () => {
    linear.limitMs = 3600_000;
    expect(getRateLimitWait(await fail())).toBe(300_000);
  });

  test.for([
    [502, "<html>Bad gateway</html>", false],
    [200, { errors: [{ message: "Oops", extensions: { type: "internal error" } }] }, false],
    [400, { errors: [{ message: "No write scope", extensions: { type: "forbidden", code: "FORBIDDEN" } }] }, true],
  ])("with HTTP %s and %j needs a person: %s", async ([status, body, isLasting]) => {
    const server = await serve((_, response) =>
      typeof body === "string" ? response.writeHead(status).end(body) : sendJson(response, status, body),
    );
    const error = await fail({ LINEAR_API_URL: server.url }).finally(server.close);
    expect([error.name, isLastingInputError(error)]).toEqual(["InputError", isLasting]);
  });

  test("of a company's proxy shows that requests go through it", async () => {
    const asked = [];
    const proxy = createServer().on("connect", ({ url }, socket) => {
      asked.push(url);
      socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void proxy.close());
    const HTTPS_PROXY = `http://127.0.0.1:${proxy.address().port}`;
    const error = await fail({ HTTPS_PROXY, LINEAR_API_URL: "https://linear.invalid/graphql" });
    expect([error.message, asked]).toEqual([expect.stringContaining("cannot be reached"), ["linear.invalid:443"]]);
  });
});

test("the key goes only to Linear's own file store, and never unencrypted", () => {
  const { LINEAR_API_KEY } = linear.env;
  const hosts = ["https://uploads.linear.app", "http://uploads.linear.app", "https://uploads.linear.app.example"];
  expect(hosts.map((host) => new Linear({ LINEAR_API_KEY }).isUpload(new URL(host)))).toEqual([true, false, false]);
  expect(() => new Linear({ LINEAR_API_KEY, LINEAR_API_URL: "http://linear.invalid" })).toThrow("unencrypted");
});

test("an OAuth token is sent as a bearer token", async () => {
  linear.key = "Bearer lin_oauth_dummy";
  const { viewer } = await new Linear({ ...linear.env, LINEAR_API_KEY: "lin_oauth_dummy" }).send(ACCOUNT);
  expect(viewer.displayName).toBe("owner");
});
