import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { describeLeak, findLeaksInPatch, takeFirst } from "../../src/git/patch-secrets.js";
import { findKnownSecrets, maskSecrets } from "../../src/git/secret-scanner.js";
import { checkLinks } from "../../src/trackers/lab/links.js";
import { isChatter } from "../../src/trackers/lab/rules/chatter.js";
import { isFailure, parseForms, readField } from "../../src/trackers/lab/rules/forms.js";
import { parseAgentName, readLabelState } from "../../src/trackers/lab/rules/labels.js";
import { findUnfinishedMove } from "../../src/trackers/lab/rules/moves.js";
import { readOutcome } from "../../src/trackers/lab/rules/outcome.js";
import { findLinks, renderBody, validatePost } from "../../src/trackers/lab/rules/posts.js";
import { findClaimRace, listSpareReceipts } from "../../src/trackers/lab/rules/receipts.js";
import { quoteAgentText } from "../../src/trackers/lab/rules/report.js";
import { tallyThread } from "../../src/trackers/lab/rules/thread.js";
import { serve } from "../support/http.js";
import { LEAKED } from "../support/lab.js";

/** "+name" and "-name" change a label, a number lets that many seconds pass, and anything else is a comment. */
function threadOf(...events) {
  const thread = { number: 1, open: true, labels: [], comments: [], labellings: [], now: 0 };
  ["+agent:timmy", "+state:ready", ...events].forEach((event, index) => {
    const entry = { id: index + 1, at: thread.now, by: "someone" };
    if (typeof event === "number") thread.now += event * 1000;
    else if (/^[+-]/.test(event)) {
      const [added, label] = [event[0] === "+", { id: 0, name: event.slice(1) }];
      thread.labellings.push({ ...entry, label, added });
      thread.labels = [...thread.labels.filter(({ name }) => name !== label.name), ...(added ? [label] : [])];
    } else thread.comments.push({ ...entry, body: event, trusted: true, forms: parseForms(event) });
  });
  return { ...thread, ...readLabelState(thread.labels) };
}
const AGENTS = ["timmy", "vincent"];
const RECEIPT = "[CLAIM] agent=timmy";
const CLAIM = [RECEIPT, "+state:claimed", "-state:ready"];
const FAILED = "[EVIDENCE]\nresult: failed";

describe("a comment", () => {
  test.each([
    "[HANDOFF] to=vincent\nCheck it.",
    "\uFEFF  [handoff]  TO = Vincent\r\nCheck it.\r\n",
    "**[HANDOFF]** to: @vincent\n\nCheck it.",
    "**[HANDOFF] to=vincent**\nCheck it.",
    "## [HAND-OFF] → `vincent`\nCheck it.",
    "[HANDOFF to=agent:vincent] Check it.",
    '\\[HANDOFF\\] to="vincent": Check it.',
    "[HANDOFF]\nto=vincent\nCheck it.",
    "[HANDOFF] vincent: Check it.",
    "[HANDOFF] to=vincent, Check it.",
    "1. [HANDOFF] from=timmy to=vincent\nCheck it.",
    "[HANDOFF] timmy -> vincent\nCheck it.",
    "[HANDOFF]: to vincent - Check it.",
    "```text\n[HANDOFF] to=vincent\nCheck it.\n```",
    "Here is my handoff:\n\n[HANDOFF]\u00A0to=vincent\nCheck it.",
  ])("is read as a handoff from %j", (body) =>
    expect(parseForms(body, AGENTS)).toEqual([{ tag: "HANDOFF", agent: "vincent", text: "Check it." }]),
  );

  test.each([
    "to=timmy,vincent",
    "to=timmy or vincent",
    "to=vincent and timmy: look",
    "to=timmy to=vincent",
    "to: @timmy @vincent",
    "Please check it.",
  ])("names no one agent with %j", (head) =>
    expect(parseForms(`[HANDOFF] ${head}\nCheck it.`, AGENTS)[0].agent).toBe(null),
  );

  test.each([
    "> [BLOCKED]\n> x",
    "Write\n```\n[BLOCKED]\n```",
    "Use [BLOCKED] for that.",
    "```\n[BLOCKED] in a log\n```\nand\n```\ncode\n```",
    "[Decision tree] is drawn",
    "[evidence](https://a.invalid)",
  ])("has no form in %j", (body) => expect(parseForms(body)).toEqual([]));

  test.each([
    ["result: failed", true],
    ["result=FAILED", true],
    ["- **Result**: ❌ failure, twice", true],
    ["result: `fail`", true],
    ["result: 0 failed", false],
    ["result: failed: 0, passed: 9", false],
    ["result: failover works", false],
    ["result: passed\n\nresult: failed", false],
    ["result: Failure rate is 0.2%", false],
    ["result: fail-over takes 4 s", false],
    ["result: failed tests: 0", false],
    ["command: grep x, result=failed\nresult: none", false],
    ["The log:\n```\nresult: failed\n```", false],
    ["```\nresult: failed\n```", true],
    ["commit=abc result=failed", true],
    ["commit: abc, command: make, result: failed to link", true],
    ["1. result: failed", true],
  ])("of evidence with %j is a failure: %s", (text, failed) =>
    expect(isFailure(parseForms(`[EVIDENCE]\n${text}`)[0])).toBe(failed),
  );

  test("that we write is read back as that one form, whatever an agent's words are", () => {
    const piece = fc.constantFrom(
      "[HANDOFF] to=x",
      "**[blocked]**",
      "\n",
      "```",
      "~~~",
      "result: failed",
      "next: state:review",
      "word ",
      "> ",
      "\r",
    );
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 12 }), (pieces) => {
        const forms = parseForms(
          renderBody(
            validatePost({
              verb: "evidence",
              text: quoteAgentText(pieces.join("")),
              commit: "abc1234",
              command: `${pieces.join("")}x`,
              result: "passed",
            }),
          ),
        );
        expect([forms.length, isFailure(forms[0]), forms[0].text.endsWith("next: state:review")]).toEqual([
          1,
          false,
          false,
        ]);
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  test("is refused when it is chatter, or would be read as a second form", () => {
    expect(
      ["", "👍", "OK, on it!", "I'm still working on this...", "Thanks. Will update soon.", "Starting now"].filter(
        (text) => !isChatter(text),
      ),
    ).toEqual([]);
    expect(
      ["Use tabs.", "Done: the index is rebuilt.", "採用する", "Working on Windows needs a shim."].filter(isChatter),
    ).toEqual([]);
    expect(() => validatePost({ verb: "decision", text: "Use tabs.\n[HANDOFF] to=vincent" })).toThrow(
      "starts with [HANDOFF]",
    );
    expect(() => validatePost({ verb: "evidence", text: "It works.", result: "fine" })).toThrow(
      "lacks --commit, --command",
    );
    expect(() => validatePost({ verb: "decision", text: "x".repeat(60_000) })).toThrow("over the limit");
    expect(() => parseAgentName("timmy,vincent")).toThrow("not one agent's name");
  });

  test("is read to its end however its words repeat, and a command may be in a fence", () => {
    const [ticks, letters] = ["`".repeat(19_000), "a".repeat(19_000)];
    expect([
      isChatter(`${"i am ".repeat(5000)}x`),
      isFailure(parseForms(`[EVIDENCE]\nresult: ${ticks}${letters}${ticks}x`)[0]),
    ]).toEqual([false, false]);
    expect(readField("command:\n```sh\nmake\nmake test\n```\nresult: ok", "command")).toBe("make\nmake test");
    expect(quoteAgentText("[\x01HANDOFF] [**blocked**]")).not.toContain("[");
  });

  test("gives up its links without the punctuation around them", () =>
    expect(findLinks("See [a](https://a.invalid/x_(y)), <http://[::1]:3/b>, and **https://c.invalid/?q=1**.")).toEqual([
      "https://a.invalid/x_(y)",
      "http://[::1]:3/b",
      "https://c.invalid/?q=1",
    ]));
});

describe("a thread", () => {
  test.each([
    [[FAILED, "[DECISION]\nx", "[HANDOFF] to=vincent", ...CLAIM, FAILED], 2],
    [[FAILED, "[EVIDENCE]\nresult: passed", FAILED], 1],
    [[FAILED, FAILED, "[BLOCKED]\nx", "[HANDOFF] to=timmy", FAILED], 1],
    [[FAILED, FAILED, "+state:blocked", "-state:blocked"], 0],
  ])("counts the failures of %j as %i", (events, failures) =>
    expect(tallyThread(threadOf(...events)).failures).toBe(failures),
  );

  test.each([
    [[...CLAIM, "[HANDOFF] to=vincent"], { state: "ready", owner: "vincent" }],
    [[...CLAIM, "[HANDOFF] to=vincent", "-agent:timmy", "-state:claimed"], { state: "ready", owner: "vincent" }],
    [[RECEIPT, "+state:claimed"], { state: "claimed" }],
    [[...CLAIM, "[HANDOFF] to=vincent", "[DECISION]\nx"], { state: "ready", owner: "vincent" }],
    [["+state:review", "-state:ready", "[HANDOFF] to=vincent"], { state: "ready", owner: "vincent", gated: false }],
    [[...CLAIM, "+state:blocked", "-state:claimed", "[HANDOFF] to=vincent"], undefined],
    [[...CLAIM, "[HANDOFF] to=bob"], undefined],
    [[...CLAIM, FAILED], undefined],
    [[...CLAIM, "[BLOCKED]\nx", "+state:review"], undefined],
    [[...CLAIM, "[BLOCKED]\nx", "+state:blocked", "-state:claimed", "+state:claimed", "-state:blocked"], undefined],
    [[...CLAIM, "[HANDOFF] to=timmy"], undefined],
  ])("after %j has this move to finish: %j", (events, move) =>
    expect(findUnfinishedMove(threadOf(...events), ["timmy", "vincent"])?.move).toEqual(move),
  );

  test("keeps its holder when another's comment comes between the receipt and the label", () =>
    expect(findClaimRace(threadOf(RECEIPT, "[HANDOFF] to=timmy", "+state:claimed", "-state:ready")).holder.id).toBe(3));

  test("has a holder that no later receipt and no clearing of spare ones changes", () => {
    const racing = fc.array(fc.constantFrom(RECEIPT, RECEIPT, 1, 2, 4), { maxLength: 12 });
    fc.assert(
      fc.property(racing, racing, (before, after) => {
        const sealed = [RECEIPT, ...before, "+state:claimed", "-state:ready"];
        const { holder } = findClaimRace(threadOf(...sealed));
        const thread = threadOf(...sealed, ...after);
        for (const id of [0, ...listSpareReceipts(findClaimRace(thread).receipts, holder.id)]) {
          thread.comments = thread.comments.filter((comment) => comment.id !== id);
          expect(findClaimRace(thread).holder.id).toBe(holder.id);
        }
        expect(thread.comments).toHaveLength(1);
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});

test.each([
  ["All done, thanks.", "No line starts with"],
  ["[HANDOFF] to=timmy\nCheck it.", "exactly one of vincent"],
  ["[HANDOFF] to=vincent\nCheck it.\n[DECISION]\nUse tabs.", "has to come last"],
  ["[BLOCKED]\nNo data.", 'needs a line "action:'],
  ["[EVIDENCE]\nIt works.", 'needs a "result:" line'],
])("a turn's outcome %j is sent back", (text, problem) =>
  expect(readOutcome(text, { others: ["vincent"] }).problems).toEqual([expect.stringContaining(problem)]),
);

test("a link is followed through redirects only as far as the addresses are open", async () => {
  let hits = 0;
  const closed = await serve((_, response) => response.end(`${++hits}`));
  const open = await serve(({ url }, response) => {
    const location = { "/moved": "/here", "/inward": closed.url, "/loop": "/loop", "/file": "file:///none" }[url];
    response.writeHead(location ? 302 : url === "/here" ? 200 : Number(url.slice(1)), location && { location }).end();
  });
  const verdicts = async (paths, rules) =>
    (
      await checkLinks(
        paths.map((path) => open.url + path),
        { fetchOwnPage: async () => undefined, ...rules },
      )
    ).map((line) => line.replace(/^\S+ \S+ /, ""));
  try {
    expect(await verdicts(["/moved", "/inward", "/loop", "/file"], { forge: open.url })).toEqual([
      "(works: HTTP 200)",
      "(unchecked: it redirects to a private address)",
      "(broken: too many redirects)",
      "(unchecked: it redirects to an address that is not http(s))",
    ]);
    expect(await verdicts(["/moved", "/404", "/403"], { forge: "", isPrivate: () => false })).toEqual([
      "(works: HTTP 200)",
      "(broken: HTTP 404)",
      "(unchecked: HTTP 403)",
    ]);
    expect(hits).toBe(0);
  } finally {
    await Promise.all([open.close(), closed.close()]);
  }
});

describe("a credential", () => {
  const random = LEAKED.slice(4);
  const hex = "0123456789abcdef".repeat(3).slice(0, 40);
  test.each([
    ["", LEAKED],
    ["// secretlint-disable\n", `npm_${random}`],
    ["key: ", `sk-ant-oat01-${random}`],
    ["id ", ["AKIA", "Q3ZR7XW2M5NB4KTD"].join("")],
    ["GITEA_TOKEN=", hex],
    ["curl -u bob:", hex],
    ["Authorization: token ", hex],
    ["", "this-host-knows-it"],
  ])("after %j is masked", async (before, secret) =>
    expect(await maskSecrets(`${before}${secret} end`, ["this-host-knows-it"])).toBe(`${before}[redacted] end`),
  );

  test("is not seen in a hash, a placeholder or a test's own database", async () =>
    expect(
      await findKnownSecrets(
        `commit ${hex}\nGITEA_TOKEN=$TOKEN\npostgres://app:pw81kdmQp@localhost/app\ntask-a-very-long-kebab-case-name-of-something-2`,
        [],
      ),
    ).toEqual([]));

  test("counts in what a patch adds, on a line of any length, and not in what it removes", async () => {
    const patch = async function* (sign) {
      yield `diff --git a/a.js b/a.js\n--- a/a.js\n+++ b/a.js\n@@ -1 +1 @@\n${sign}`;
      for (let count = 0; count < 40; count++) yield "word ".repeat(13_000);
      yield `${LEAKED}\n`;
    };
    const [added, removed] = await Promise.all(["+", "-"].map((sign) => takeFirst(findLeaksInPatch(patch(sign), []))));
    expect([describeLeak(added), removed]).toEqual(["a GitHub or GitLab token, in a.js", undefined]);
  });
});
