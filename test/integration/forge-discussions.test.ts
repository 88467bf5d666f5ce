// The contract for what is said on a PR and about its commits, for the real Gitea and for the stand-ins for GitHub and GitLab.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { readDiscussion } from "../../src/forges/discussion.js";
import { openForge } from "../../src/forges/index.js";
import { findOpenThreads, isApproved } from "../../src/pull-requests/rules/comment-threads.js";
import { FORGES, hostedRepo } from "../support/hosted.js";
import { lacks } from "../support/programs.js";
import { createWorld } from "../support/world.js";

describe.skipIf(lacks("gitea")).each([
  ["GitHub", 100],
  ["Gitea", 50],
  ["GitLab", 100],
])("on %s", (name, page) => {
  let server;
  let world;
  let repo;
  let forge;
  beforeAll(async () => {
    server = await FORGES[name]();
    world = await createWorld({ env: server.env });
    repo = await hostedRepo(world, server);
    ({ forge } = await openForge(repo.ref, server.validatedEnv ?? server.env));
  });
  afterAll(async () => {
    await Promise.all([world.close(), server.close()]);
    expect(server.violations).toEqual([]);
  });

  test("comments of every kind are read past a full page, also by a reader that has seen that page before", async () => {
    const { number } = await repo.pr("busy", { "a.txt": "a\n" });
    for (let count = 0; count < page; count++) {
      await repo.review(number, "stranger", "A review.");
      await repo.say(number, "stranger", "A comment.");
    }
    const read = () => readDiscussion(forge, number, []);
    expect(findOpenThreads(await read())).toEqual([]);
    await repo.review(number, "maintainer", "The last review.");
    await repo.sayOnLine(number, "maintainer", "The line.", "a.txt", 1);
    await repo.say(number, "maintainer", "The last comment.");
    expect(findOpenThreads(await read())).toMatchObject([
      { text: "maintainer: The last review." },
      { text: "maintainer: The line.", path: "a.txt", line: 1 },
      { text: "maintainer: The last comment." },
    ]);
    await repo.review(number, "maintainer", "Fine now.", true);
    expect(isApproved(await read())).toBe(true);
  });

  test("issues are found by their labels, with who put each on, past a full page of events", async () => {
    const [plain, { number }] = [
      await repo.openIssue("stranger", "Plain", ""),
      await repo.openIssue("stranger", "Wanted", "Do."),
    ];
    expect(await forge.issuesLabelled(["go"])).toEqual([]);
    for (let count = 0; count <= page; count++) await repo.say(number, "stranger", "Me too.");
    await repo.label(number, "maintainer", "go");
    expect(await forge.issuesLabelled(["go"])).toMatchObject([
      { number, title: "Wanted", body: "Do.", author: "stranger" },
    ]);
    expect(await Promise.all([number, plain.number].map(forge.labellings))).toMatchObject([
      [{ label: "go", by: "maintainer" }],
      [],
    ]);
    expect([(await forge.issueComments(number)).length, await forge.issue(1)]).toEqual([page + 1, undefined]);
  });

  test("a comment on an issue is written and edited there", async () => {
    const { number } = await repo.openIssue("stranger", "Discussed", "");
    await forge.commentOnIssue(number, "First.");
    await forge.editIssueComment(number, (await forge.issueComments(number))[0], "Second.");
    expect(await repo.conversation(number)).toEqual(["Second."]);
  });

  test("a branch's live head, its failed CI and whether it must be up to date are known", async () => {
    const { number, sha } = await repo.pr("team/ci", { "ci.txt": "a\n" });
    repo.push("team/ci-2", { "b.txt": "b\n" });
    expect(await Promise.all(["team/ci", "team"].map((branch) => forge.branchHead(branch, "head")))).toEqual([
      sha,
      undefined,
    ]);
    expect(await forge.ci(sha, number)).toEqual({ failures: [], unknown: null });
    await repo.failCi(sha, "build", "It does not link.");
    const [failure] = (await forge.ci(sha, number)).failures;
    expect([failure.name, await failure.readDetail()]).toEqual(["build", "It does not link."]);

    repo.push("main", { "moved.txt": "" });
    const required = async () => (await forge.pullRequest(number)).mustBeUpToDate();
    expect(await required()).toBe(false);
    await repo.requireUpToDate();
    expect(await required()).toBe(true);
  });

  test("a resolved thread asks for nothing, also past a full page of threads", async () => {
    const { number } = await repo.pr("resolved", { "a.txt": "one\ntwo\nthree\n" });
    if (name === "GitHub")
      for (let count = 0; count < page; count++) await repo.sayOnLine(number, "stranger", "Hm.", "a.txt", 3);
    for (const line of [1, 2]) await repo.sayOnLine(number, "maintainer", `Line ${line}.`, "a.txt", line);
    const claims = async () => findOpenThreads(await readDiscussion(forge, number, []));
    await repo.resolveThread((await claims())[0].keys[0].split(":")[1]);
    expect(await claims()).toMatchObject([{ line: 2 }]);
  });

  if (name !== "Gitea") return;

  test("a dismissed review asks for nothing", async () => {
    const { number } = await repo.pr("settled", { "a.txt": "one\ntwo\nthree\n" });
    for (const line of [1, 2]) await repo.sayOnLine(number, "maintainer", `Line ${line}.`, "a.txt", line);
    const reviews = `/repos/operator/${repo.ref.repo}/pulls/${number}/reviews`;
    const { id } = await server.call(`token ${await server.tokenFor("maintainer", ["all"])}`, "POST", reviews, {
      event: "REQUEST_CHANGES",
      body: "Not like this.",
      comments: [{ path: "a.txt", new_position: 3, body: "Line 3." }],
    });
    const claims = async () => findOpenThreads(await readDiscussion(forge, number, []));
    expect((await claims()).map(({ line }) => line)).toEqual([null, 1, 2, 3]);
    await server.api("POST", `${reviews}/${id}/dismissals`, { message: "" });
    expect(await claims()).toMatchObject([{ line: 1 }, { line: 2 }]);
  });

  test("a token that is not an admin's still tells who can write, and who it is", async () => {
    const token = await server.tokenFor("maintainer", ["write:repository", "write:issue", "read:user"]);
    const { forge: theirs } = await openForge(repo.ref, { ...server.validatedEnv, GITEA_TOKEN: token });
    expect(await Promise.all(["operator", "maintainer", "stranger"].map(theirs.canWrite))).toEqual([true, true, false]);
    expect([await theirs.selves(), await forge.selves()]).toEqual([["maintainer"], ["gitea-actions"]]);
  });
});
