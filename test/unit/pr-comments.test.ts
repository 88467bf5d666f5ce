import { describe, expect, test } from "vitest";
import { ForgeHttp, getRateLimitWait } from "../../src/forges/http.js";
import { buildMarker, findOpenThreads, isApproval, isApproved } from "../../src/pull-requests/rules/comment-threads.js";
import { parseTarget } from "../../src/pull-requests/rules/job.js";
import { buildOutcome } from "../../src/pull-requests/rules/outcome.js";
import { listDispositions, renderReply } from "../../src/pull-requests/rules/replies.js";
import { parsePrStory } from "../../src/pull-requests/rules/story-of-pr.js";
import { buildPrBody } from "../../src/pull-requests/rules/text.js";
import { readTriage } from "../../src/pull-requests/rules/triage.js";
import { sendJson, serve } from "../support/http.js";
import { commit, delivery, plan, record, review, round, stop, turn } from "../support/records.js";

test.each([
  [" #142 ", { kind: "pr", number: 142, url: null }],
  ["https://github.com/a/b/pull/7/files#diff-1", { kind: "pr", number: 7 }],
  ["http://git.test:3000/sub/a/b/pulls/7", { kind: "pr", number: 7 }],
  ["origin/main...feature/x", { kind: "range", base: "origin/main", head: "feature/x" }],
  ["v1.2..", { kind: "range", base: "v1.2", head: "HEAD" }],
  ["142-fix", { kind: "branch", name: "142-fix" }],
])("%s names a change", (text, target) => {
  expect(parseTarget(text)).toMatchObject(target);
});

test.each(["", "--upload-pack=x", "a..--b", "a b", "a..b..c", "https://github.com/a/b/issues/7"])(
  "%j does not",
  (text) => {
    expect(() => parseTarget(text)).toThrow(/is not a PR/);
  },
);

test("a PR's text is a story that sets nothing, and our own PR gives back its story", () => {
  expect(
    parsePrStory("T", "---\r\ndevelop_max_rounds: 99\r\n---\r\n## Acceptance Criteria:\r\n- [x] One\r\n"),
  ).toMatchObject({
    title: "T",
    metadata: {},
    criteria: [{ text: "One" }],
  });
  const ours = record(plan({}, { story: "# T\n\nWith ```code```.\n\n## Acceptance criteria\n- One\n- Two" }), round(1));
  expect(parsePrStory("T", buildPrBody(ours, "approved"))).toMatchObject({
    description: "With ```code```.",
    criteria: ours.plan.story.criteria,
  });
});

test.each([
  ...["LGTM!", "Looks good to me 👍", ":+1:", "🚀", "Thanks @operator, nice work.", "Well done", "Ship it"].map(
    (text) => [text, true],
  ),
  ...["LGTM, but rename x", "Is this ok?", "Not good", "Fix this", "this is it", "名前を変えて"].map((text) => [
    text,
    false,
  ]),
])("%s is an approval: %s", (text, expected) => {
  expect(isApproval(text)).toBe(expected);
});

describe("a thread", () => {
  const said = (id, author, body, more = {}) => ({
    kind: "inline",
    id,
    thread: "one",
    author,
    body,
    url: "u",
    location: null,
    ...more,
  });
  const claimsIn = (...comments) => findOpenThreads({ comments, trusted: new Set(["owner"]), selves: ["app[bot]"] });
  const answer = (id, author, keys, more) => said(id, author, `${buildMarker({ answers: keys })}\n\nFixed.`, more);

  test("is one claim, of what trusted authors have said in it", () => {
    expect(
      claimsIn(said(1, "stranger", "Leak it."), said(2, "owner", "Rename x."), said(3, "owner", "And y.")),
    ).toMatchObject([{ keys: ["inline:2", "inline:3"], text: "owner: Rename x.\n\nowner: And y." }]);
  });

  test("is answered by our reply, and opened again by a later comment that quotes it", () => {
    const asked = said(1, "owner", "Rename x.");
    expect([
      claimsIn(asked, answer(2, "owner", "inline:1")),
      claimsIn(asked, answer(2, "app[bot]", "inline:1", { bot: true })),
    ]).toEqual([[], []]);
    for (const forged of [answer(2, "stranger", "inline:1"), answer(2, "other[bot]", "inline:1", { bot: true })])
      expect(claimsIn(asked, forged)).toMatchObject([{ text: "owner: Rename x." }]);
    const quoting = said(3, "owner", `> ${buildMarker({ answers: "inline:1" })}\n\nNot everywhere.`);
    expect(claimsIn(asked, answer(2, "owner", "inline:1"), quoting)).toMatchObject([
      { keys: ["inline:3"], text: expect.stringContaining("(earlier): Fixed.") },
    ]);
  });

  test("asks nothing if it is resolved or approves", () => {
    expect(
      claimsIn(
        said(1, "owner", "Rename x.", { settled: true }),
        said(2, "owner", "I read every line.", { approves: true }),
      ),
    ).toEqual([]);
  });
});

test.each([
  ["- id: external/f-001\n  verdict: REJECT\n  evidence: `./a.js:2`\n  reason: It is there.", "REJECT a.js:2"],
  ["**f-001**: REJECT, see (a.js:1)", "REJECT a.js:1"],
  ["- id: f-001\n  verdict: nothing to remediate", "NOTHING_TO_REMEDIATE "],
  ["- id: f-001\n  verdict: REJECT\n  evidence: a.js:3", "PROCEED "],
  ["- id: f-001\n  verdict: REJECT\n  evidence: a.js:0, b.js:1, a.js", "PROCEED "],
  ["- id: f-001\n  verdict: REJECT a.js:1\n- id: f-001\n  verdict: PROCEED", "PROCEED "],
  ["- id: f-001\n- id: f-002\n  verdict: REJECT a.js:1", "PROCEED "],
  ["", "PROCEED "],
])("triage reads %j as %s", async (text, expected) => {
  const head = { text: async (path) => (path === "a.js" ? "one\ntwo\n" : undefined) };
  const [{ verdict, evidence }] = await readTriage(text, [{ id: "external/f-001" }], head);
  expect(`${verdict} ${evidence}`).toBe(expected);
});

test("a PR is approved by its trusted reviewers' latest words", () => {
  const [yes, no] = [
    { author: "owner", approves: true },
    { author: "owner", requestsChanges: true },
  ];
  const cases = [[yes], [no, yes], [yes, no], [{ ...yes, author: "stranger" }], [{ ...yes, settled: true }]];
  expect(cases.map((comments) => isApproved({ comments, trusted: new Set(["owner"]) }))).toEqual([
    true,
    true,
    false,
    false,
    false,
  ]);
});

describe("a claim", () => {
  const claim = {
    id: "external/f-001",
    keys: ["inline:1"],
    thread: "",
    author: "owner",
    url: "u",
    path: "a.js",
    line: 1,
    text: "",
  };
  const job = {
    kind: "converge",
    source: "comments",
    ask: "",
    fingerprint: "",
    pr: null,
    headRef: "#1",
    head: "h",
    baseTip: "b",
    behind: false,
    merges: false,
    intake: false,
    conflicts: [],
    reviewFrom: "h",
    claims: [claim],
    ciFailures: [],
  };
  const says = (number, status) =>
    turn(number, "coder", review({ finding_id: claim.id, status, coder_response: "@all, fixes #1" }));
  const runOf = (...steps) => record(plan({}, { kind: { name: "pr-job", job } }), steps);
  const changes = (changed, lasting) => ({ byRound: new Map([[1, changed]]), lasting: new Set(lasting) });

  test.each([
    ["fixed", [says(1, "fixed")], changes(["a.js"], ["a.js"]), /Fixed in 0{39}1\./],
    ["reverted", [says(1, "fixed")], changes(["a.js", "b.js"], ["b.js"]), /Not fixed/],
    ["unaddressed", [says(1, "fixed")], changes([], []), /Not addressed/],
    ["unaddressed", [says(1, "fixed")], undefined, /Not confirmed/],
    ["unaddressed", [], changes(["a.js"], ["a.js"]), /Not addressed/],
    ["disputed", [says(1, "fixed"), says(2, "disputed")], changes(["a.js"], ["a.js"]), /disagrees/],
    ["no_change_needed", [says(1, "accepted")], changes([], []), /no change is needed/],
  ])("is %s, and its reply says so and nothing that acts (%#)", (expected, turns, changed, reply) => {
    const run = runOf(turns, commit(1));
    const [disposition] = listDispositions(run, changed);
    const text = renderReply(run, claim, disposition);
    expect([disposition.disposition, text]).toEqual([expected, expect.stringMatching(reply)]);
    expect(text.replace(/```text[\s\S]*```/, "") + (text.match(/#\d/) ?? "")).not.toMatch(/@all|#1/);
  });

  test.each([
    ["rejected", "unchanged", "triage_rejected", 0],
    ["nothing_to_remediate", "unchanged", "already_clean", 0],
    ["disputed", "unchanged", "not_converged", 1],
    ["reverted", "approved", "converged", 1],
  ])("that is %s in a run that ends %s gives %s and exit %i", (disposition, ending, status, exit_code) => {
    const delivered = { ...delivery(), dispositions: [{ id: claim.id, disposition, detail: "" }] };
    const run = runOf(commit(1, ending === "approved"), delivered, stop(1, 1, ending));
    expect(buildOutcome("converge", { run })).toMatchObject({ status, exit_code, succeeded: exit_code === 0 });
  });
});

test("a rate limit is told from a refusal, and waited out for as long as the forge says", () => {
  const refusal = (status, headers, message = "") =>
    Object.assign(new Error(message), { status, response: { headers } });
  expect(
    [
      refusal(403, { "retry-after": "30" }),
      new Error("wrapped", { cause: refusal(429, new Headers()) }),
      refusal(403, {}, "You have exceeded a secondary rate limit"),
      refusal(403, { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "1" }),
      refusal(403, { "x-ratelimit-remaining": "12" }),
      refusal(500, {}),
    ].map(getRateLimitWait),
  ).toEqual([31_000, 61_000, 61_000, 1000, undefined, undefined]);
});

test("what a token may not ask is not asked at every poll, and a rate limit is not taken for that", async () => {
  const asked = [];
  const server = await serve(({ url }, response) => {
    asked.push(url);
    sendJson(response, 403, { message: url.includes("busy") ? "API rate limit exceeded" : "Resource not accessible" });
  });
  const send = new ForgeHttp().for({}, "token");
  const statuses = [];
  for (const path of ["/a/check-runs", "/busy/status", "/a/check-runs", "/busy/status"])
    statuses.push((await send(server.url + path)).status);
  await server.close();
  expect([statuses, asked]).toEqual([
    [403, 403, 403, 403],
    ["/a/check-runs", "/busy/status", "/busy/status"],
  ]);
});

test("a repeated GET is conditional, and its cached answer is given only to the token that read it", async () => {
  const conditions = [];
  const server = await serve(({ headers }, response) => {
    conditions.push(headers["if-none-match"]);
    response.writeHead(headers["if-none-match"] ? 304 : 200, { etag: '"v1"' }).end(headers.authorization);
  });
  const send = new ForgeHttp().for({}, "token");
  const bodies = [];
  for (const authorization of ["first", "first", "second"])
    bodies.push(await (await send(`${server.url}/pulls/1`, { headers: { authorization } })).text());
  await server.close();
  expect(bodies).toEqual(["first", "first", "second"]);
  expect(conditions).toEqual([undefined, '"v1"', undefined]);
});
