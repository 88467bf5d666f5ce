// Linear's issues as stories, through the commands.
import { execFileSync } from "node:child_process";
import { PNG } from "pngjs";
import { describe, test } from "vitest";
import { configure, inHand, startDaemon } from "../../support/daemon.js";
import { building, coded } from "../../support/epic.js";
import { CRITERIA, FORGES, hostedRepo } from "../../support/hosted.js";
import { eventually, serve } from "../../support/http.js";
import { createWorld } from "../../support/in-process/world.js";
import { startLinear } from "../../support/linear/server.js";
import { TRIGGER } from "../../support/lithos.js";
import { hold, ONE_REVIEWER, prompted } from "../../support/operator.js";
import { lacks } from "../../support/programs.js";
import { approving, coderDone, findings, handoff, lgtm, write } from "../../support/script.js";

const listStatuses = (issue) => issue.comments.filter(({ body }) => body.startsWith("**story-develop**"));
const waitForStatus = (issue, pattern) =>
  eventually(() => listStatuses(issue).find(({ body }) => pattern.test(body))?.body, `the status ${pattern}`);

async function withLinear({ forgeName, watches = false }, scenario) {
  const [linear, forge] = await Promise.all([startLinear(), FORGES[forgeName]?.()]);
  const watcher = `enabled = ${watches}\npoll_interval_seconds = 1`;
  const world = await createWorld({ env: { ...forge?.env, ...linear.env }, watcher });
  try {
    const repo = forge ? await hostedRepo(world, forge) : { checkout: world.repo() };
    await scenario({ linear, world, repo });
    if (forge?.violations.length > 0) throw new Error(forge.violations.join("\n"));
  } finally {
    await world.close();
    await Promise.all([linear.close(), forge?.close()]);
  }
}

const serveTeam = (world, repo) => configure(world, `[projects.demo]\nrepo = "${repo.checkout}"\nlinear_team = "ENG"`);

describe.skipIf(lacks("bwrap", "temporal"))("a Linear issue", () => {
  test("goes from its label to a merge request through the daemon, with a review comment answered", ({ expect }) =>
    withLinear({ forgeName: "GitLab", watches: true }, async ({ linear, world, repo }) => {
      serveTeam(world, repo);
      world.script(approving());
      const issue = linear.addIssue({ by: "guest", description: CRITERIA, labels: [TRIGGER] });
      const daemon = await startDaemon(world, ONE_REVIEWER);
      try {
        expect((await daemon.logged({ event: "started" })).trackers).toEqual(["Linear"]);
        await daemon.logged({ event: "skipped", msg: /not put on by a member of the workspace \(ENG-1\)/ });
        linear.label(issue, "colleague", TRIGGER);
        await waitForStatus(issue, /has opened .*which is approved/);
        const { url } = await eventually(() => issue.attachments[0], "the PR's link");
        const number = Number(url.split("/").at(-1));
        const pr = await repo.pull(number);
        expect(pr.body).toContain("For https://linear.app/acme/issue/ENG-1\n");
        expect(issue.state.name).toBe("In Progress");

        const fixed = { finding_id: "external/f-001", status: "fixed", coder_response: "As asked." };
        const scripts = {
          triage: handoff("- id: external/f-001\n  verdict: PROCEED\n"),
          coder: `${write({ "greeting.txt": "hello, world\n" })}\n${coderDone("Done.", [fixed])}`,
        };
        world.script(({ role }) => scripts[role] ?? lgtm());
        await repo.sayOnLine(number, "maintainer", "Greet the world.", "greeting.txt", 1);
        const reply = await eventually(async () => (await repo.inline(number))[1], "the reply");
        expect(reply.body).toContain(`Fixed in ${repo.head(pr.head)}`);
        expect(repo.show(pr.head, "greeting.txt")).toBe("hello, world");

        linear.moveToTeam(issue, "OPS");
        await repo.merge(number);
        await eventually(() => inHand(world).length === 0, "the end");
        expect(issue.state).toBe(issue.team.states.find(({ name }) => name === "Done"));
        expect(issue.comments.map(({ body }) => body)).toEqual([expect.stringContaining("is done")]);
        expect(issue.attachments).toHaveLength(1);

        linear.moveToTeam(issue, "ENG");
        linear.setState(issue, "Todo");
        linear.label(issue, "colleague", TRIGGER);
        await daemon.logged({ event: "skipped", msg: /its story is done \(ENG-2\)/ });
      } finally {
        await daemon.end("SIGKILL");
      }
    }));

  test("is run by its URL, asks its question in a comment, and takes only a member's answer", ({ expect }) =>
    withLinear({}, async ({ linear, world, repo }) => {
      const asking = {
        finding_id: "security/f-001",
        status: "needs-decision",
        decision_question: "Formal or casual, https://linear.app/acme/profiles/boss?",
        decision_options: "Formal; casual",
      };
      world.script(({ role, round }) => {
        if (role === "coder") return `env > env-${round}\n${coderDone("Done.", round === 2 ? [asking] : [])}`;
        if (round === 3) return lgtm();
        return findings(round === 1 ? {} : { finding_id: "f-001", decision_verdict: "concede" });
      });
      const issue = linear.addIssue({ description: `The key is ${linear.key}. ${CRITERIA}` });
      linear.say(issue, "member", "/story abandon");
      const { exitCode, json } = await world.run(issue.url, repo.checkout, ONE_REVIEWER);
      expect([exitCode, json.develop_status]).toEqual([1, "needs_decision"]);
      expect(listStatuses(issue)[0].body).toMatch(/^```.*\n[^`]*Formal or casual, https:[^`]*\n```$/m);

      linear.say(issue, "member", "/story proceed");
      await waitForStatus(issue, /not followed. The commands are/);
      linear.say(issue, "member", "/story resume Be formal.");
      linear.say(issue, "guest", "/story abandon");
      await waitForStatus(issue, /on the local branch/);
      expect(prompted(world).slice(4)).toEqual(["coder 3", "security 3"]);
      expect(world.model.turns[4].prompt).toContain("Be formal.");
      expect(listStatuses(issue)).toHaveLength(1);

      const attached = await world.json(["attach", "https://linear.app/acme/issue/eng-1/renamed", "--once"]);
      expect(attached.json.run_id).toBe(json.run_id);
      const seen = world.git(repo.checkout, "show", `${json.branch}:env-1`);
      expect([seen.includes("STORY_ROLE"), seen.includes("LINEAR")]).toEqual([true, false]);
      expect(world.model.turns.filter(({ request }) => request.includes(linear.key))).toEqual([]);
      expect(() => execFileSync("grep", ["-rq", linear.key, json.run_dir])).toThrow();

      Object.assign(issue, { trashed: true, archivedAt: linear.now() });
      await eventually(() => inHand(world).length === 0, "the end");
    }));

  test("that moves out of the key's sight still notifies you, takes your commands and ends", ({ expect }) =>
    withLinear({}, async ({ linear, world, repo }) => {
      const told = serveTeam(world, repo);
      const turn = hold(world, (each) => (each.role === "coder" ? `date +%N > a; ${coderDone()}` : findings({})));
      const issue = linear.addIssue({ description: CRITERIA, labels: [TRIGGER] });
      const daemon = await startDaemon(world, [...ONE_REVIEWER, "--max-rounds", "1"]);
      try {
        await turn.reached();
        issue.team = { ...linear.teams[1], isVisible: false };
        const { task_id } = await daemon.logged({ trouble: /cannot see .* any more/ });
        turn.release();
        await eventually(() => told().length === 1, "the notice");
        expect((await world.json(["resume", task_id, "--rounds", "1"])).json.rounds).toBe(2);
        await world.cli(["abandon", task_id]);
        await eventually(() => inHand(world).length === 0, "the end");
      } finally {
        await daemon.end();
      }
    }));

  test("shows its pictures to the agents, from the built command, and its key goes to no other host", ({ expect }) =>
    withLinear({}, async ({ linear, world, repo }) => {
      world.useFullStack();
      world.script(approving());
      const picture = PNG.sync.write(new PNG({ width: 8, height: 8 }));
      const asked = [];
      const elsewhere = await serve(({ url, headers }, response) => {
        asked.push([url, headers.authorization]);
        response.end(picture);
      });
      const links = [linear.upload(picture), linear.upload(`${elsewhere.url}/stored`), `${elsewhere.url}/other`];
      const issue = linear.addIssue({ description: `${links.map((link) => `![](${link})\n`).join("")}\n${CRITERIA}` });
      const { exitCode, stderr } = await world.run(issue.url, repo.checkout, ONE_REVIEWER).finally(elsewhere.close);
      expect(exitCode, stderr).toBe(0);
      expect(world.model.turns[0].images).toEqual(["image/png", "image/png"]);
      expect(stderr).toMatch(/picture 3 .*not an attachment/);
      expect(asked).toEqual([["/stored", undefined]]);
      expect(listStatuses(issue)).toHaveLength(1);
    }));

  test("waits for the issues that block it, and is stacked on their PRs", ({ expect }) =>
    withLinear({ forgeName: "GitHub" }, async ({ linear, world, repo }) => {
      serveTeam(world, repo);
      world.script(building());
      const add = (name, labels = [TRIGGER]) =>
        linear.addIssue({ title: `Add ${name}`, description: `This is story:${name}.`, labels });
      const [waiting, parent, second, first, unlabelled] = [add("x"), add("c"), add("b"), add("a"), add("o", [])];
      linear.relate(unlabelled, "blocks", waiting);
      linear.relate(unlabelled, "related", first);
      linear.relate(first, "blocks", second);
      parent.children.push(first, second);
      const daemon = await startDaemon(world, ONE_REVIEWER);
      try {
        await daemon.logged({ event: "skipped", msg: /it waits for ENG-5/ });
        const prs = [];
        for (const issue of [first, second, parent]) {
          const { url } = await eventually(() => issue.attachments[0], "the PR's link");
          prs.push(await repo.pull(Number(url.split("/").at(-1))));
        }
        expect(prs.map(({ base }) => base)).toEqual(["main", prs[0].head, prs[1].head]);
        expect(coded(world)).toEqual(["a", "b", "c"]);
      } finally {
        await daemon.end("SIGKILL");
      }
    }));

  test("is left alone by the daemon while the rate limit is spent or the key is refused", ({ expect }) =>
    withLinear({}, async ({ linear, world, repo }) => {
      serveTeam(world, repo);
      const daemon = await startDaemon(world);
      try {
        await eventually(() => linear.requests.some(({ name }) => name === "labelledIssues"), "a poll");
        linear.limitMs = 4000;
        await daemon.logged({ event: "tracker_down", cause: /rate limit is spent/ });
        await daemon.logged({ event: "tracker_up" });
        expect(linear.requests.filter(({ refused }) => refused)).toHaveLength(1);

        linear.key = "another";
        await daemon.logged({ event: "tracker_down", cause: /may have expired.*Set LINEAR_API_KEY/ });
        expect(JSON.stringify(daemon.log())).not.toContain(linear.env.LINEAR_API_KEY);
      } finally {
        await daemon.end("SIGKILL");
      }
    }));

  test("that cannot be run is refused with the cause, before anything is spent", ({ expect }) =>
    withLinear({}, async ({ linear, world, repo }) => {
      const { url } = linear.addIssue();
      const [cancelled, archived] = [linear.addIssue(), linear.addIssue({ archivedAt: linear.now() })];
      linear.setState(cancelled, "Canceled");
      for (const [address, env, message] of [
        [url, { LINEAR_API_KEY: "" }, "There is no key for Linear"],
        [url, { LINEAR_API_KEY: "lin_api_expired" }, "may have expired"],
        [url, { LINEAR_API_KEY: "lin_api_one\ntwo" }, "a character that no key has"],
        [url.replace("acme", "other"), {}, "LINEAR_API_KEY is for acme"],
        [url.replace("ENG-1", "ENG-9"), {}, "is not an issue, or"],
        [url.replace("issue", "project"), {}, "is not an issue's address"],
        [cancelled.url, {}, "ENG-2 is closed. Reopen it"],
        [archived.url, {}, "ENG-3 is archived. Restore it"],
      ]) {
        const { exitCode, stderr } = await world.run(address, repo.checkout, [], { env });
        expect([exitCode, stderr]).toEqual([20, expect.stringContaining(message)]);
      }
      expect([world.model.turns, inHand(world)]).toEqual([[], []]);
    }));

  test("init and doctor say what Linear still needs", ({ expect }) =>
    withLinear({}, async ({ linear, world, repo }) => {
      const ask = async (command, env = {}) => {
        const { stdout, stderr } = await world.cli([...command, "--repo", repo.checkout], { env });
        return (stdout + stderr).replace(/\s+/g, " ");
      };
      const doctor = (env) => ask(["doctor", "--no-checks"], env);
      expect(await ask(["init"])).toContain("For the daemon to develop Linear issues here");
      serveTeam(world, repo);
      expect(await ask(["init"])).not.toContain("Linear");

      linear.addIssue({ labels: [TRIGGER] });
      expect(await doctor()).toContain("Linear knows the key as owner in acme; demo has 1 labelled issue in ENG");
      expect(await doctor({ LINEAR_API_KEY: "" })).toContain("has a linear_team, and there is no key");
      expect(await doctor({ LINEAR_API_KEY: "lin_api_expired" })).toContain("may have expired");
      linear.teams[0].isVisible = false;
      expect(await doctor()).toMatch(/is ENG, which LINEAR_API_KEY cannot see.*one of: OPS/);
    }));
});
