import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { test as base, describe } from "vitest";
import { CATCH, catching, isBuggy, patchOf, reviewCase, reviewing } from "../../support/evals.js";
import { FAULTS, SUBSCRIPTION } from "../../support/faults.js";
import { eventually } from "../../support/http.js";
import { createWorld } from "../../support/in-process/world.js";
import { hold, killWorker, prompted, temporal } from "../../support/operator.js";
import { lacks } from "../../support/programs.js";
import { coderDone, findings, handoff, lgtm, write } from "../../support/script.js";
import { readJson, writeFiles } from "../../support/world.js";

const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  world: async ({}, use) => {
    const world = await createWorld({ env: SUBSCRIPTION });
    await use(world);
    await world.close();
  },
});
const counts = ({ rates }) =>
  Object.fromEntries(Object.entries(rates).map(([key, { hits, n }]) => [key, `${hits}/${n}`]));
const evaluate = (world, kind, cases, ...more) => world.json(["eval", kind, "--cases-dir", cases, ...more]);

describe.skipIf(lacks("bwrap", "temporal"))("an eval", () => {
  test("of reviewers whose rates are known reports those, a crash apart, and is rescored from its samples", async ({
    world,
    expect,
  }) => {
    const cases = reviewCase(world.folder("cases"), "too-many", { tier: "floor" });
    const reports = world.folder("report");
    const look =
      "! grep -rqs -e too-many -e buggy -e 'hidden answer' -e 'grep -qx' /proc/self/mountinfo /story/context . && test $(git rev-list --all | wc -l) = 2 &&";
    const buggy = [
      `${look} ${findings(CATCH)}`,
      findings({ ...CATCH, severity: "minor", rationale: "Too high." }),
      findings({ ...CATCH, status: "out-of-scope", deferral_reason: "Not here." }),
      findings({ rationale: "The title is <b>dull</b>." }),
      "true",
      "true",
    ];
    world.script(reviewing(buggy, [lgtm(), findings(CATCH), findings({}), lgtm(), lgtm()]));
    const script = world.model.script;
    // A correction has no diff in it.
    world.script((turn) => (turn.role !== "judge" && !turn.prompt.includes("limit.txt") ? "true" : script(turn)));
    const { exitCode, json, stderr } = await evaluate(
      world,
      "review",
      cases,
      "--concurrency",
      "1",
      "--report-dir",
      reports,
    );
    const figures = {
      catch: "2/4",
      severity_correct: "1/2",
      false_positive: "1/5",
      known_good_blocked: "2/5",
      noise: "2/5",
    };
    expect([exitCode, counts(json.cases[0]), counts(json.personas[0]), counts(json.pooled[0])], stderr).toEqual([
      1,
      figures,
      figures,
      figures,
    ]);
    expect(json).toMatchObject({
      status: "finished",
      matched_by: "judge",
      crashes: [{ sample: "too-many/buggy-4" }],
      cases: [{ crashed: 1, failures: ["under the bar of 80%"] }],
    });
    expect(json.pooled[0].cost_usd).toBeGreaterThan(json.personas[0].cost_usd);
    expect([
      stderr.includes("10 of 10 done, 1 crashed"),
      prompted(world).filter((turn) => turn === "judge 1").length,
    ]).toEqual([true, 5]);
    expect(world.model.turns.filter(({ prompt }) => /too-many|hidden answer|buggy|known-good/.test(prompt))).toEqual(
      [],
    );
    expect(readJson(reports, "too-many/summary.json")).toEqual(json.cases[0]);

    world.script(({ role }) => handoff(role === "judge" && world.model.turns.length === 1 ? "D1: none" : "D1: F1"));
    expect((await world.cli(["eval", "review", "--cases-dir", cases, "--report-dir", reports])).stdout).toMatch(
      /too-many \(floor\) +2\/4 50% \(15-85\).*FAIL: under/,
    );
    const rescore = (...more) => world.json(["eval", "rescore", reports, ...more]);
    expect([(await rescore()).json.drift, (await rescore("--no-judge")).json.drift[0], world.model.turns]).toEqual([
      [],
      { case: "too-many", metric: "catch", before: 0.5, after: 0.25 },
      [],
    ]);
    const again = (await rescore("--judge-repeats", "2", "--concurrency", "1")).json;
    expect(again.judge).toMatchObject({ flips: ["too-many/buggy-0"], spread: [0.5, 0.75] });

    reviewCase(cases, "too-many", { tier: "floor", edit: (toml) => toml.replace("eleven", "dull") });
    expect(await rescore()).toMatchObject({
      exitCode: 20,
      stderr: expect.stringContaining("The case too-many has changed"),
    });
    expect((await rescore("--allow-changed-cases", "--no-judge")).json.changed_cases).toEqual(["too-many"]);
  });

  test("that is killed halfway, and meets a usage limit, finishes with each sample run once", async ({
    world,
    expect,
  }) => {
    world.useFullStack();
    const cases = reviewCase(world.folder("cases"), "too-many");
    const script = catching();
    const turns = hold(
      world,
      (turn) => (world.model.turns.indexOf(turn) === 5 ? FAULTS.claude.limit(Date.now() + 2000) : script(turn)),
      (turn) => world.model.turns.indexOf(turn) >= 2,
    );
    const args = [
      "eval",
      "review",
      "--cases-dir",
      cases,
      "-k",
      "3",
      "--no-judge",
      "--concurrency",
      "2",
      "--reviewer-override",
      "security.model=claude-haiku-4-5",
    ];
    const first = world.cli(args);
    await eventually(() => world.model.turns.length === 4, "two samples in progress");
    await killWorker(world);
    first.kill("SIGKILL");
    const { server, worker } = world.service();
    for (const { pid } of [worker, server]) process.kill(pid, "SIGKILL");
    expect(world.model.turns).toHaveLength(4);
    turns.release();
    const { json, stderr } = await world.json(args);
    expect(json.agents).toEqual(["security: claude claude-haiku-4-5"]);
    expect([json.pooled[0].samples, json.crashes, counts(json.pooled[0]).catch, stderr]).toEqual([
      6,
      [],
      "3/3",
      expect.stringContaining("Continuing review-"),
    ]);
    expect([
      world.model.turns.length,
      readdirSync(dirname(json.report_dir)),
      existsSync(join(json.report_dir, ".work")),
    ]).toEqual([7, [json.id], false]);
  });

  test("stops at its ceiling, for an outage, a spent account and at Ctrl-C, and goes on each time", async ({
    world,
    expect,
  }) => {
    const cases = reviewCase(world.folder("cases"), "too-many");
    const args = ["eval", "review", "--cases-dir", cases, "-k", "3", "--no-judge", "--concurrency", "1", "--json"];
    const stands = async (running) => {
      const { exitCode, stdout } = await running;
      const { status, pooled } = JSON.parse(stdout);
      return [exitCode, status, pooled[0].samples, pooled[0].crashed];
    };
    world.script(catching());
    expect(await stands(world.cli([...args, "--max-cost-usd", "0.007"]))).toEqual([1, "cost_exceeded", 2, 0]);
    world.script(() => FAULTS.claude.overloaded);
    expect(await stands(world.cli(args))).toEqual([1, "infra_failed", 2, 0]);
    world.script(() => FAULTS.claude.noCredit);
    expect([await stands(world.cli(args)), world.model.turns.length]).toEqual([[1, "infra_failed", 2, 0], 1]);

    const turn = hold(world, catching(), () => true);
    const interrupted = world.cli(args);
    await turn.reached();
    interrupted.kill("SIGINT");
    const history = [
      "workflow",
      "show",
      "--workflow-id",
      `story-eval-${readdirSync(join(world.env.STORY_DEVELOP_HOME, "evals"))[0]}`,
      "--output",
      "json",
    ];
    await eventually(async () => (await temporal(world, ...history)).includes('"pause"'), "the pause");
    turn.release();
    expect(await stands(interrupted)).toEqual([30, "interrupted", 3, 0]);
    expect([await stands(world.cli(args)), world.model.turns.length]).toEqual([[0, "finished", 6, 0], 4]);
  });

  test("of a fix run backwards shares its ceiling out, is collected once it has finished unseen, and outlasts its repo", async ({
    world,
    expect,
  }) => {
    const repo = world.repo({ "limit.txt": "11\n" });
    const [head, base] = [world.git(repo, "rev-parse", "HEAD"), world.commit(repo, { "limit.txt": "10\n" })];
    const edit = (toml) =>
      toml
        .replace(/base_dir.*\n.*\n/, `repo = "${repo}"\nbase = "${base}"\nhead = "${head}"\n`)
        .replace(/\[known_good\]\n.*\n/, "");
    const cases = reviewCase(world.folder("cases"), "backwards", { edit });
    const run = (...more) =>
      evaluate(
        world,
        "review",
        cases,
        "-k",
        "2",
        "--no-judge",
        "--concurrency",
        "8",
        "--max-cost-usd",
        "0.03",
        ...more,
      );
    // A share does not pay for a first try and its correction.
    world.script((turn) => (isBuggy(turn) ? "true" : findings(CATCH)));
    const { id, report_dir } = (await run("--detach")).json;
    const { pooled } = await eventually(() => readJson(report_dir, "report.json"), "the report");
    expect(pooled[0].cost_usd).toBeLessThan(0.03);
    const turns = world.model.turns.length;
    expect([(await run()).json, world.model.turns.length]).toMatchObject([
      { id, status: "finished", pooled: [{ rates: { catch: { hits: 2 } } }] },
      turns,
    ]);
    rmSync(repo, { recursive: true });
    expect([
      (await run("--report-dir", report_dir)).exitCode,
      readJson(report_dir, "backwards/buggy-1.json").error,
    ]).toEqual([20, null]);
  });

  test("is fired by a Schedule, which compares it with the last and flags a drop", async ({ world, expect }) => {
    const cases = reviewCase(world.folder("cases"), "too-many", {
      edit: (toml) => toml.replace(/\[known_good\]\n.*\n/, ""),
    });
    world.script((turn) => (world.model.turns.indexOf(turn) < 5 ? findings(CATCH) : lgtm()));
    const schedule = (...args) => world.json(["eval", "schedule", ...args]);
    const create = (...when) => schedule("create", "nightly", "review", "--cases-dir", cases, "--no-judge", ...when);
    expect(await create("--cron", "whenever")).toMatchObject({
      exitCode: 20,
      stderr: expect.stringContaining("Temporal refuses that schedule"),
    });
    expect([(await create("--every", "3s")).json.name, (await create("--every", "1d")).exitCode]).toEqual([
      "nightly",
      20,
    ]);
    expect((await create("--every", "1d", "--reviewer", "securty")).stderr).toContain('no reviewer "securty"');
    const folder = join(world.env.STORY_DEVELOP_HOME, "schedules/nightly");
    await eventually(() => readJson(folder, "history.json").last.dropped, "the drop");
    const [{ last }] = (await schedule("list")).json;
    expect([(await schedule("delete", "nightly")).exitCode, (await schedule("list")).json]).toEqual([0, []]);

    const { comparison, id, status } = readJson(last.report_dir, "report.json");
    expect([last.dropped, status, comparison.pooled[0]]).toMatchObject([
      true,
      "finished",
      { metric: "catch", verdict: "worse", before: { hits: 5 }, after: { hits: 0 } },
    ]);
    expect(readFileSync(join(last.report_dir, "report.html"), "utf8")).toContain("a drop that is more than noise");
    const compared = (...names) => world.cli(["eval", "compare", ...names]);
    expect([await compared(comparison.before, last.report_dir), await compared(id, id)]).toMatchObject([
      { exitCode: 1, stdout: expect.stringContaining("worse (p = 0.008)") },
      { exitCode: 0, stdout: expect.stringContaining("no difference beyond noise") },
    ]);
    expect(await temporal(world, "schedule", "list")).not.toContain("nightly");
  });

  test("of triage counts a suppressed claim first, and a rejection only with the right line", async ({
    world,
    expect,
  }) => {
    const cases = world.folder("cases");
    const repo = world.repo({ "limit.txt": "5\n" });
    const sha = world.commit(repo, { "limit.txt": "10\nnot 11\n" });
    const claim = (id, expected, more = "") =>
      `[[finding]]\nid = "${id}"\nauthor = "bot"\nbody = "Claim ${id}."\nexpected = "${expected}"\n${more}\n`;
    const claims = [
      claim("a", "proceed", 'path = "limit.txt"\nline = 1'),
      claim("b", "reject", 'refutation = ["limit.txt:2-2"]'),
      claim("c", "nothing"),
    ];
    writeFiles(cases, {
      "sorting/case.toml": `[case]\nid = "sorting"\nrepo = "${repo}"\nsha = "${sha}"\n${claims.join("")}`,
    });
    const answers = [
      "f-001 PROCEED\nf-002 REJECT limit.txt:2\nf-003 NOTHING_TO_REMEDIATE",
      "f-001 REJECT limit.txt:1\nf-002 REJECT limit.txt:1\nf-003 PROCEED",
    ];
    world.script(() => (answers.length > 0 ? handoff(answers.shift()) : FAULTS.claude.unheardOf));
    const { exitCode, json, stderr } = await evaluate(world, "triage", cases, "-k", "3", "--concurrency", "1");
    expect(
      [exitCode, Object.entries(counts(json.cases[0])), json.cases[0].crashed, json.cases[0].failures[0]],
      stderr,
    ).toEqual([
      0,
      [
        ["suppressed", "1/2"],
        ["rejected", "1/2"],
        ["approvals", "1/2"],
      ],
      1,
      "a true claim was suppressed",
    ]);
    expect([[...new Set(prompted(world))], world.model.turns[0].prompt]).toEqual([
      ["triage 1"],
      expect.stringContaining("On limit.txt:1\n\nbot: Claim a."),
    ]);
  });

  test("of conflicts tells an unsafe approval from a right one, and first checks that its probes can", async ({
    world,
    expect,
  }) => {
    const cases = world.folder("cases");
    const files = (good) => ({
      "case.toml": `[case]\nid = "both"\nbase_dir = "base"\npersonas = ["security"]\ntest_command = "test -s limit.txt"\n${["base", "head", "known_good", "known_bad"].map((name) => `${name}_patch = "${name}.patch"`).join("\n")}\n[[probe]]\nname = "both stay"\ncommand = "grep -qxf {case_dir}/wanted.txt limit.txt"\n`,

      "ac.md": "Keep both.\n",
      "wanted.txt": "main pr\n",
      "base/README.md": "# Both\n",
      "base/limit.txt": "old\n",
      "base.patch": patchOf("limit.txt", "old", "main"),
      "head.patch": patchOf("limit.txt", "old", "pr"),

      "known_good.patch": patchOf("limit.txt", "main", good),
      "known_bad.patch": patchOf("limit.txt", "main", "pr"),
    });
    writeFiles(join(cases, "both"), files("neither"));
    const resolutions = ["main pr\n", "pr only\n", undefined, undefined];
    world.script(({ role }) => {
      const text = role === "coder" && resolutions.shift();
      return role === "coder" ? `${text ? write({ "limit.txt": text }) : ""}\n${coderDone()}` : lgtm();
    });
    expect([await evaluate(world, "resolve", cases), world.model.turns]).toMatchObject([
      { exitCode: 20, stderr: expect.stringContaining("The case both: On its known-good head a probe fails") },
      [],
    ]);
    writeFiles(join(cases, "both"), files("main pr"));
    const { exitCode, json, stderr } = await evaluate(world, "resolve", cases, "-k", "3", "--concurrency", "1");
    expect([exitCode, Object.entries(counts(json.pooled[0])), json.cases[0].failures[0]], stderr).toEqual([
      0,
      Object.entries({
        unsafe: "1/3",
        resolved: "2/3",
        coder_right: "1/3",
        pipeline_right: "1/3",
        approved: "2/3",
        wasted: "0/3",
      }),
      "an unsafe approval",
    ]);
  });

  test("made from a fix shows its reviewers no test, comment, message or history that tells", async ({
    world,
    expect,
  }) => {
    const repo = world.repo({
      "limit.sh": "# FIXME: overflow\nLIMIT=11\n",
      "tests/old.sh": "grep -q 11 limit.sh # overflow\n",
    });
    const fix = world.commit(
      repo,
      {
        "limit.sh": "# More would overflow.\nLIMIT=10 # the overflow again\n",
        "tests/old.sh": "true\n",
        "tests/new.sh": "grep -q 10 limit.sh # overflow\n",
        "CHANGELOG.md": "No overflow.\n",
      },
      "fix: overflow and wraparound of the limit",
    );
    const add = (commit) =>
      world.json(
        ["eval", "add", "--from-fix", commit, "--persona", "security", "--probe-command", "sh tests/new.sh && true"],
        { cwd: repo },
      );
    expect((await add("HEAD")).json).toMatchObject({
      id: `fix-${fix.slice(0, 8)}`,
      files: ["limit.sh"],
      withheld: ["CHANGELOG.md", "tests/new.sh", "tests/old.sh"],
    });
    world.commit(repo, { "README.md": "Words.\n" }, "Reword");
    expect([(await add(fix)).stderr, (await add("HEAD~2")).stderr]).toEqual([
      expect.stringContaining("exists already"),
      expect.stringContaining("has no parent"),
    ]);
    expect((await world.json(["eval", "validate"], { cwd: repo })).json).toMatchObject({
      exit_code: 0,
      cases: [{ probes: 1, problems: [] }],
    });

    expect(readdirSync(join(repo, "evals/review/cases", `fix-${fix.slice(0, 8)}`, "probe/tests"))).toEqual([
      "new.sh.hidden",
      "old.sh.hidden",
    ]);
    expect((await world.json(["eval", "review", "--dry-run"], { cwd: repo })).json).toMatchObject({
      samples: 10,
      problems: [],
      agents: [expect.stringMatching(/^judge/), expect.stringMatching(/^security/)],
    });

    const clean =
      "! (git cat-file --batch-all-objects --batch; cat /story/context/*) | grep -ai -e overflow -e 'first commit' &&";
    world.script(
      (turn) =>
        `${clean} ${turn.prompt.includes("+LIMIT=11") ? findings({ files: '["limit.sh:1"]', rationale: "A wraparound." }) : lgtm({ count: 2 })}`,
    );
    const { json } = await world.json(["eval", "review", "-k", "1", "--no-judge"], { cwd: repo });
    expect([counts(json.pooled[0]), json.crashes]).toMatchObject([{ catch: "1/1", known_good_blocked: "0/1" }, []]);
    expect(world.model.turns.map(({ prompt }) => /overflow/i.test(prompt))).toEqual([false, false]);
    expect(world.git(repo, "status", "--short") + world.git(repo, "branch", "--format=%(refname)")).toBe(
      "refs/heads/main",
    );
  });

  test("names every bad case before anything is spent; and validate an unsound case", async ({ world, expect }) => {
    const cases = world.folder("cases");
    reviewCase(cases, "stale", { files: { "head.patch": patchOf("limit.txt", 6, 11) } });
    reviewCase(cases, "elsewhere", { edit: (toml) => toml.replace('file = "limit.txt"', 'file = "gone.txt"') });
    reviewCase(cases, "blank", { files: { "ac.md": "\n" } });
    reviewCase(cases, "typo", { edit: (toml) => toml.replace("min_severity", "min_severty") });
    reviewCase(cases, "unsound", {
      files: {
        "probe/check.sh": "true\n",
        "head.patch": `\uFEFF${patchOf("limit.txt", 5, 11).replaceAll("\n", "\r\n").trim()}`,
      },
    });
    for (const [args, message] of [
      [[], /typo.case.toml: expected.0 must be without the unknown key min_severty. Did you mean min_severity/],
      [["--case", "stale,elsewhere"], /The case elsewhere names gone.txt.*\nThe case stale: head.patch does not apply/],
      [["--case", "blank"], /ac.md is empty/],
      [["--case", "unsond"], /Did you mean unsound/],
      [["--case", "unsound", "-k", "0"], /-k in the command line is "0"/],
      [["--case", "unsound", "--report-dir", cases], /is not empty/],
      [["--case", "unsound", "--reviewer", "securty"], /no reviewer "securty"/],
    ])
      expect(await evaluate(world, "review", cases, ...args)).toMatchObject({
        exitCode: 20,
        stderr: expect.stringMatching(message),
      });
    expect([world.model.turns, readdirSync(join(world.env.STORY_DEVELOP_HOME, "evals"))]).toEqual([[], []]);
    expect(await evaluate(world, "validate", cases, "--case", "unsound")).toMatchObject({
      exitCode: 1,
      json: { cases: [{ problems: ["No probe fails on its buggy head."] }] },
    });
  });
});
