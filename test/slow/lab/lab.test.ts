import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, test } from "vitest";
import { GRACE_MS } from "../../../src/trackers/lab/rules/thread.js";
import { serve } from "../../support/http.js";
import { LEAKED, startLab } from "../../support/lab.js";
import { lacks } from "../../support/programs.js";
import { createWorld } from "../../support/world.js";

const RECEIPT = "[CLAIM] agent=timmy";
const [READY, CLAIMED] = [
  ["agent:timmy", "state:ready"],
  ["agent:timmy", "state:claimed"],
];
const BLOCKED = ["agent:timmy", "human-gate", "state:blocked"];
const PROOF = { verb: "evidence", text: "", commit: "abc1234", command: "npm test", result: "3 passed" };
const FAIL = { verb: "fail", text: "The import timed out." };
const heads = (comments) => comments.map((body) => body.split("\n")[0]);
const winners = async (claims) => {
  const results = await Promise.allSettled(claims);
  const odd = results.find(({ reason }) => reason && reason.name !== "NotYoursError");
  if (odd) throw odd.reason;
  return results.flatMap(({ value }) => value ?? []);
};

describe.skipIf(lacks("gitea")).concurrent("the lab utility", () => {
  let lab;
  beforeAll(async () => {
    lab = await startLab();
  });
  afterAll(() => lab.close());

  test("takes an issue round both loops, in the documented forms", async ({ expect }) => {
    const queue = await lab.queue({ init: false });
    const world = await createWorld();
    const run = async (user, ...args) => {
      const { exitCode, stdout, stderr } = await queue.cli(user, [...args, "--json"]);
      expect([exitCode, stderr]).toEqual([0, ""]);
      return JSON.parse(stdout);
    };
    try {
      expect((await run("operator", "init", "timmy", "vincent")).created).toHaveLength(14);
      expect(await run("operator", "init", "--agent", "timmy")).toEqual({ created: [], agents: ["timmy", "vincent"] });
      await run("operator", "new", "Add a greeting!", "Please.", "--to", "timmy", "--kind", "build");
      expect([await run("vincent", "next"), (await run("timmy", "next")).number]).toEqual([null, 1]);
      const { branch, claim } = await run("timmy", "claim", "1");
      expect([branch, claim.by, await queue.labels(1)]).toEqual([
        "timmy/1-add-a-greeting",
        "timmy",
        ["agent:timmy", "kind:build", "state:claimed"],
      ]);

      const checkout = queue.clone(world);
      const commit = world.commit(checkout, { "hello.txt": "hello\n" });
      await run("timmy", "push", "1", "--checkout", checkout);
      const file = join(world.root, "decision.txt");
      writeFileSync(file, Buffer.from("\uFEFF[DECISION]\r\nPlain text: it’s enough.\r\n", "utf16le"));
      await run("timmy", "decision", "1", "--file", file);
      await run(
        "timmy",
        "evidence",
        "1",
        "--commit",
        commit.slice(0, 8),
        "--command",
        "cat *.txt",
        "--result",
        "hello",
      );
      await run("timmy", "handoff", "1", "--to", "@Vincent", "Is the wording right?");
      expect(await run("vincent", "claim", "#1")).toMatchObject({
        branch: "vincent/1-add-a-greeting",
        branches: [{ name: branch, commit }],
      });
      await queue.cli("vincent", ["decision", 1, "-"], { input: "It is right." });
      expect(await run("vincent", "review", "1")).toMatchObject({ open: true, state: "review", owner: "vincent" });
      await run("operator", "requeue", "1", "--to", "timmy", "Add a full stop.");
      await run("timmy", "claim", "1");
      await run("timmy", "block", "1", "The style guide is private.", "--action", "Share it with timmy.");
      expect(await queue.seen(1)).toEqual([
        ["agent:timmy", "human-gate", "kind:build", "state:blocked"],
        [
          RECEIPT,
          "[DECISION]\nPlain text: it’s enough.",
          `[EVIDENCE]\ncommit: ${commit}\ncommand: \`cat *.txt\`\nresult: hello`,
          "[HANDOFF] to=vincent\nIs the wording right?",
          "[CLAIM] agent=vincent",
          "[DECISION]\nIt is right.",
          "[HANDOFF] to=timmy\nAdd a full stop.\n\nnext: state:ready",
          RECEIPT,
          "[BLOCKED]\nThe style guide is private.\n\nHuman action: Share it with timmy.",
        ],
      ]);
      expect((await queue.cli("operator", ["show", 1])).stdout).toMatch(
        /^#1 Add a greeting! \[.*\nvincent, .*\n {2}\[CLAIM\] agent=vincent/s,
      );
    } finally {
      await world.close();
    }
  });

  test("offers issues by priority and then age, over several pages, and never another's or a gated one", async ({
    expect,
  }) => {
    const queue = await lab.queue();
    for (const labels of [
      ["agent:vincent", "state:ready"],
      [...READY, "human-gate"],
      [...READY, "agent:vincent"],
      CLAIMED,
    ])
      await queue.issue([...labels, "priority:P0"]);
    await queue.api("PATCH", `/issues/${await queue.issue([...READY, "priority:P0"])}`, { state: "closed" });
    const plain = await queue.issue();
    const low = [];
    while (low.length < 55) low.push(await queue.issue([...READY, "priority:P2"]));
    const urgent = await queue.issue([...READY, "priority:P1"]);
    const timmy = queue.client("timmy");
    for (const number of [urgent, low[0], low[1]]) {
      expect((await timmy.next()).number).toBe(number);
      await timmy.claim(number);
    }
    expect((await queue.cli("timmy", ["next"])).stderr).toContain("#3 has more than one owner");

    // Gitea's filter then ignores that label.
    const label = async (name) => (await queue.api("GET", "/labels")).find((each) => each.name === name).id;
    await queue.api("DELETE", `/labels/${await label("priority:P2")}`);
    expect((await timmy.next()).number).toBe(plain);
    await queue.api("DELETE", `/labels/${await label("state:ready")}`);
    expect(await timmy.next()).toBe(null);
  });

  test("has one winner and one receipt in each of 50 eight-way races", async ({ expect }) => {
    const queue = await lab.queue();
    const users = ["timmy", "timmy", "timmy", "timmy", "vincent", "vincent", "operator", "operator"];
    for (let round = 0; round < 50; round++) {
      const number = await queue.issue();
      const won = await winners(
        users.map((user, index) =>
          sleep((round % 5) * 8 * index).then(() => queue.client("timmy", lab.envOf(user)).claim(number)),
        ),
      );
      const [receipt, ...more] = await queue.api("GET", `/issues/${number}/comments`);
      expect([won.map(({ claim }) => claim.receipt), receipt.body, more, await queue.labels(number)]).toEqual([
        [receipt.id],
        RECEIPT,
        [],
        CLAIMED,
      ]);
    }
    const number = await queue.issue();
    const exits = await Promise.all(
      users.map(async (user) => (await queue.cli(user, ["claim", number, "--agent", "timmy"])).exitCode),
    );
    expect([exits.sort(), await queue.comments(number)]).toEqual([[0, 1, 1, 1, 1, 1, 1, 1], [RECEIPT]]);
  });

  test("lets a claimant that stalls lose to its successor, and keeps a gate that is put on meanwhile", async ({
    expect,
  }) => {
    const queue = await lab.queue();
    const [first, second] = [await queue.issue(), await queue.issue()];
    let successor;
    const slow = await lab.proxy(async ({ method, url }) => {
      if (method === "PUT" && url.includes(`/${first}/`)) successor = await queue.client("timmy").claim(first);
      else if (method === "PUT") await queue.api("POST", `/issues/${second}/labels`, { labels: ["human-gate"] });
    });
    try {
      const stalling = queue.client("timmy", { GITEA_URL: slow.url });
      await expect(stalling.claim(first)).rejects.toThrow("Another host has just claimed");
      expect([await queue.seen(first), (await stalling.show(first)).claim]).toEqual([
        [CLAIMED, [RECEIPT]],
        successor.claim,
      ]);
      expect((await stalling.claim(second)).human_gate).toBe(true);
    } finally {
      await slow.close();
    }
  });

  test("takes back a claim's label that lands after the issue has been handed on", async ({ expect }) => {
    const queue = await lab.queue();
    const [number, timmy] = [await queue.issue(), queue.client("timmy")];
    let puts = 0;
    const slow = await lab.proxy(async ({ method }) => {
      if (method !== "PUT" || puts++ > 0) return;
      await timmy.claim(number);
      await timmy.post(number, { verb: "handoff", to: "vincent", text: "Is it right?" });
    });
    await expect(queue.client("timmy", { GITEA_URL: slow.url }).claim(number).finally(slow.close)).rejects.toThrow(
      "Another host",
    );
    expect(await queue.labels(number)).toEqual(["agent:vincent", "state:ready"]);
  });

  test("recovers a claim whose receipt says more, and keeps its words", async ({ expect }) => {
    const queue = await lab.queue();
    const number = await queue.issue(CLAIMED);
    await queue.say("timmy", number, `${RECEIPT}\nThe index first.`);
    await sleep(GRACE_MS + 1000);
    const { claim, comments } = await queue.client("timmy").claim(number, { recoverAfter: 0 });
    expect(comments).toMatchObject([
      { body: `> ${RECEIPT}\n> The index first.` },
      { id: claim.receipt, body: RECEIPT },
    ]);
  });

  const TRANSITIONS = {
    handoff: [
      { verb: "handoff", to: "vincent", text: "Is it right?" },
      ["agent:vincent", "state:ready"],
      ["[HANDOFF] to=vincent"],
    ],
    review: [{ ...PROOF, verb: "review" }, ["agent:timmy", "state:review"], ["[EVIDENCE]"]],
    block: [{ verb: "block", text: "No data.", action: "Upload it." }, BLOCKED, ["[BLOCKED]"]],
    fail: [FAIL, READY, ["[EVIDENCE]"]],
    "third fail": [FAIL, BLOCKED, ["[EVIDENCE]", "[BLOCKED]"]],
    requeue: [
      { verb: "requeue", to: "vincent", text: "Try the other set." },
      ["agent:vincent", "state:ready"],
      ["[HANDOFF] to=vincent"],
    ],
    claim: [null, CLAIMED, [RECEIPT]],
  };
  test.for(Object.keys(TRANSITIONS))("mends a %s that is cut off at any write", async (name, { expect }) => {
    const [post, labels, added] = TRANSITIONS[name];
    const queue = await lab.queue();
    const timmy = queue.client("timmy");
    const cuts = [...added, "labels"].flatMap((_, index) => ["request", "reply"].map((how) => [index + 1, how]));
    async function cutAt([nth, how]) {
      const number = await queue.issue(name === "requeue" ? BLOCKED : READY);
      for (const _ of name === "third fail" ? [1, 2] : [])
        await queue.say("vincent", number, "[EVIDENCE]\nresult: failed");
      if (post && name !== "requeue") await timmy.claim(number);
      const before = (await queue.comments(number)).length;
      const act = (client) => (post ? client.post(number, post) : client.claim(number));
      let writes = 0;
      const proxy = await lab.proxy(({ method }) => method !== "GET" && ++writes === nth && how);
      await expect(act(queue.client("timmy", { GITEA_URL: proxy.url })).finally(proxy.close)).rejects.toThrow(
        "safe to repeat",
      );
      const now = async () => [await queue.labels(number), heads(await queue.comments(number)).slice(before)];
      // Once the comment is there, anybody's call finishes the move.
      if (post && (nth > 1 || how === "reply")) {
        await queue.client("vincent").show(number);
        expect(await now()).toEqual([labels, added]);
      }
      if (!post && nth === 2 && how === "reply") await expect(act(timmy)).rejects.toThrow("add --recover");
      else await act(timmy);
      expect(await now()).toEqual([labels, added]);
    }
    await Promise.all(cuts.map(cutAt));
  });

  test("finishes another tool's handoff for whoever asks next, with one winner after it, and no stranger's", async ({
    expect,
  }) => {
    const queue = await lab.queue();
    const numbers = [await queue.issue(CLAIMED), await queue.issue(CLAIMED), await queue.issue(CLAIMED)];
    await queue.say("stranger", numbers[0], "[HANDOFF] to=vincent\nMine.");
    for (const number of numbers.slice(1))
      await queue.say("timmy", number, "Done my part.\r\n\r\n**[Handoff]** to: @Vincent\r\nCheck it.");
    await queue.api("POST", `/issues/${numbers[1]}/labels`, { labels: ["agent:vincent"] });
    await sleep(GRACE_MS);
    expect(await winners(Array.from({ length: 8 }, () => queue.client("vincent").claim(numbers[2])))).toHaveLength(1);
    expect([(await queue.client("vincent").next()).number, await queue.labels(numbers[0])]).toEqual([
      numbers[1],
      CLAIMED,
    ]);
  });

  test("recovers a dead host's claim for one of those that ask, and then refuses the old receipt", async ({
    expect,
  }) => {
    const queue = await lab.queue();
    const number = await queue.issue();
    const { claim } = await queue.client("timmy").claim(number);
    await sleep(GRACE_MS + 1000);
    expect(await queue.cli("timmy", ["claim", number, "--recover"])).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining("may be at work"),
    });
    const won = await winners(
      Array.from({ length: 4 }, () => queue.client("timmy").claim(number, { recoverAfter: 0 })),
    );
    expect([won.length, await queue.seen(number)]).toEqual([1, [CLAIMED, [RECEIPT]]]);
    const decide = async (receipt) =>
      (await queue.cli("timmy", ["decision", number, "Use tabs.", "--receipt", receipt])).exitCode;
    expect([await decide(claim.receipt), await decide(won[0].claim.receipt)]).toEqual([1, 0]);
  });

  test("blocks at the third failure in a row, counted over hosts and pages, until a human requeues it", async ({
    expect,
  }) => {
    const queue = await lab.queue();
    const number = await queue.issue();
    const timmy = queue.client("timmy");
    const fail = async () => timmy.claim(number).then(() => timmy.post(number, FAIL));
    expect(await fail()).toMatchObject({ state: "ready", failures: 1 });
    await queue.say("stranger", number, "[EVIDENCE]\nresult: failed");
    for (let count = 0; count < 55; count++) await queue.say("operator", number, `Remark ${count}.`);
    await queue.say("vincent", number, "### [evidence]\n- **Result:** FAILED (exit 2)");
    expect(await fail()).toMatchObject({ state: "blocked", human_gate: true, failures: 3 });
    expect((await queue.comments(number)).at(-1)).toMatch(
      /^\[BLOCKED\]\n.*Human action: .*`story-develop lab requeue 1 --repo operator\/lab-\d+ --to timmy/s,
    );
    await queue.cli("operator", ["requeue", number, "--to", "timmy"]);
    expect(await fail()).toMatchObject({ labels: READY, failures: 1 });
  });

  test("stops a handoff that goes back and forth", async ({ expect }) => {
    const queue = await lab.queue();
    const number = await queue.issue();
    for (let count = 0; count < 6; count++) {
      const [from, to] = count % 2 ? ["vincent", "timmy"] : ["timmy", "vincent"];
      await queue.client(from).claim(number);
      await queue.client(from).post(number, { verb: "handoff", to, text: "What do you think?" });
    }
    await queue.client("timmy").claim(number);
    const { exitCode } = await queue.cli("timmy", ["handoff", number, "--to", "vincent", "Once more?"]);
    const [labels, comments] = await queue.seen(number);
    expect([exitCode, labels, comments.at(-1)]).toEqual([
      1,
      BLOCKED,
      expect.stringMatching(/^\[BLOCKED\]\n.*> Once more\?/s),
    ]);
  });

  test("says what came of fetching each link, and fetches no private address but the forge's", async ({ expect }) => {
    const queue = await lab.queue();
    const number = await queue.issue();
    await queue.client("timmy").claim(number);
    let hits = 0;
    const local = await serve((_, response) => response.end(`${++hits}`));
    const root = `${lab.gitea.url}/${queue.name}`;
    const links = [
      `${root}/issues/1`,
      `${root}/src/branch/main/README.md`,
      `${root}/issues/9`,
      `${lab.gitea.url}/explore/repos`,
      local.url,
      "ftp://files.invalid/a",
    ];
    await queue
      .client("timmy")
      .post(number, { ...PROOF, text: `See (${links[0]}).`, links: links.slice(1) })
      .finally(local.close);
    expect([hits, (await queue.comments(number))[1].split("\n").slice(-7)]).toEqual([
      0,
      [
        `unchecked: the commit is not in ${queue.name}`,
        `link: ${links[1]} (works: HTTP 200)`,
        `link: ${links[2]} (broken: HTTP 404)`,
        `link: ${links[3]} (works: HTTP 200)`,
        `link: ${links[4]} (unchecked: a private address)`,
        `link: ${links[5]} (unchecked: an address that is not http(s))`,
        `link: ${links[0]} (works: HTTP 200)`,
      ],
    ]);
  });

  test("pushes no credential and forces nothing, and cites no commit that holds one", async ({ expect }) => {
    const [queue, world] = [await lab.queue(), await createWorld()];
    try {
      const number = await queue.issue();
      await queue.client("timmy").claim(number);
      const checkout = queue.clone(world);
      const push = (...more) => queue.cli("timmy", ["push", number, ...more], { cwd: checkout });
      world.commit(checkout, { ".gitattributes": "* -diff\n", "settings.ini": `key = ${lab.tokens.timmy}\n` });
      world.commit(checkout, { "settings.ini": "key =\n" });
      expect((await push()).stderr).toMatch(/Commit \w+ holds a credential of this host, in settings.ini/);
      expect(await queue.api("GET", "/branches")).toHaveLength(1);

      world.git(checkout, "reset", "--hard", "origin/main");
      const first = world.commit(checkout, { "a.txt": "one\n" });
      expect([(await push("--branch", "main")).exitCode, (await push()).exitCode]).toEqual([20, 0]);
      world.git(checkout, "commit", "--amend", "-m", "Rewritten");
      expect((await push()).stderr).toContain("never forced");
      expect((await queue.client("timmy").show(number)).branches).toEqual([
        { name: "timmy/1-add-a-greeting", commit: first },
      ]);

      world.commit(checkout, { "b.txt": `${LEAKED}\n` });
      const commit = world.commit(checkout, { "b.txt": "gone\n" });
      world.git(
        checkout,
        "push",
        `${lab.gitea.url.replace("//", `//timmy:${lab.tokens.timmy}@`)}/${queue.name}.git`,
        "HEAD:refs/heads/other",
      );
      await expect(queue.client("timmy").post(number, { ...PROOF, commit })).rejects.toThrow(
        /holds a GitHub or GitLab token, in b.txt/,
      );
      expect(await queue.comments(number)).toEqual([RECEIPT]);
    } finally {
      await world.close();
    }
  });

  test("names the cause of bad input, and changes nothing", async ({ expect }) => {
    const queue = await lab.queue();
    for (const labels of [
      READY,
      CLAIMED,
      [...READY, "agent:vincent"],
      [...READY, "state:review"],
      [...READY, "human-gate"],
    ])
      await queue.issue(labels);
    const review = (await queue.api("GET", "/labels")).find(({ name }) => name === "state:review");
    const everything = () => Promise.all([1, 2, 3, 4, 5].map(queue.seen));
    const before = await everything();
    async function refuses(user, args, exitCode, message, env = {}) {
      const result = await queue.cli(user, args, { env });
      expect([args, result.exitCode, result.stderr]).toEqual([args, exitCode, expect.stringContaining(message)]);
      expect(result.stderr).not.toMatch(new RegExp(`${LEAKED}|${lab.tokens.timmy}|\\n +at `));
    }
    await refuses("timmy", ["claim", 3], 20, "more than one owner, agent:timmy and agent:vincent");
    await refuses("timmy", ["claim", 4], 20, "more than one state, state:ready and state:review");
    await refuses("timmy", ["claim", 5], 1, "has human-gate");
    await refuses("vincent", ["claim", 1], 1, "belongs to timmy");
    await refuses("timmy", ["claim", 9], 20, "has no issue #9");
    await refuses("timmy", ["claim", 1], 20, "Gitea refused the token", { GITEA_TOKEN: "wrong" });
    await refuses("stranger", ["claim", 1, "--agent", "timmy"], 20, "cannot write to");
    await refuses("timmy", ["next", "--agent", "bob"], 20, "bob is not a known agent");
    await refuses("timmy", ["decision", 1, "Use tabs."], 1, "Claim it first");
    await refuses("timmy", ["decision", 2, "Working on it, thanks!"], 20, "only an acknowledgment");
    await refuses("timmy", ["decision", 2, `Log in with ${lab.tokens.timmy}`], 20, "holds a credential of this host");
    await refuses("timmy", ["new", `Revoke ${LEAKED}`], 20, "holds a GitHub or GitLab token");
    await refuses("timmy", ["handoff", 2, "--to", "bob", "Check it."], 20, "bob is not a known agent");
    await refuses("timmy", ["handoff", 2, "--to", "timmy", "--to", "vincent", "Check it."], 20, "exactly one agent");
    await refuses("timmy", ["handoff", 2, "--to", "timmy", "Check it."], 20, "names another agent");
    await refuses("timmy", ["review", 2], 20, "No decision or evidence");
    await refuses("operator", ["requeue", 2, "--to", "timmy"], 1, "needs state:review or state:blocked");
    expect(await everything()).toEqual(before);

    await queue.api("DELETE", `/labels/${review.id}`);
    await refuses(
      "timmy",
      ["review", 2, "--commit", "abc1234", "--command", "make", "--result", "built"],
      20,
      "has no label state:review",
    );
    expect(await queue.seen(2)).toEqual(before[1]);
  });
});
