// The loop, on Temporal, with the real CLIs in bubblewrap.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { MAX_STORY_BYTES } from "../../src/run/rules/story.js";
import { createWorld } from "../support/in-process/world.js";
import { USAGE } from "../support/model-server.js";
import { lacks } from "../support/programs.js";
import { approving, coderDone, findings, handoff, lgtm, write } from "../support/script.js";
import { readJson, STORY, writeFiles } from "../support/world.js";

describe.skipIf(lacks("bwrap", "temporal"))("the loop", () => {
  let world;
  beforeAll(async () => {
    world = await createWorld();
  });
  afterAll(() => world.close());
  const turns = (role) => world.model.turns.filter((turn) => turn.role === role);
  const edit = ({ round }) => `echo ${round} >> greeting.txt`;

  test("a finding keeps its id until its reviewer closes it, and the coder's answer reaches that reviewer alone", async () => {
    world.script((turn) => {
      if (turn.role === "coder")
        return `${edit(turn)}\n${coderDone(`ACCOUNT-${turn.round}`, [{ finding_id: "correctness/f-001", status: "fixed", coder_response: `ANSWER-${turn.round}` }])}`;
      if (turn.role === "security") return `cat /story/context/coder-handoff.md; ${lgtm()}`;
      return [
        findings({ rationale: "FIRST-FAULT" }),
        findings({ finding_id: "f-001", rationale: "STILL-THERE" }, { severity: "minor", rationale: "A-NIT" }),
        findings(
          { finding_id: "correctness/f-001", status: "fixed" },
          { finding_id: "f-002", severity: "minor", rationale: "A-NIT" },
        ),
      ][turn.round - 1];
    });
    const { exitCode, json, stderr } = await world.run(world.story(), world.repo());

    expect([exitCode, json.rounds], stderr).toEqual([0, 3]);
    expect(readJson(json.run_dir, "state.json").findings).toMatchObject([
      { id: "correctness/f-001", status: "fixed", coder_response: "ANSWER-3" },
      { id: "correctness/f-002", status: "open", severity: "minor" },
    ]);
    expect(turns("coder")[2].prompt).toMatch(
      /f-001 \(major, open, blocks approval\)[\s\S]*STILL-THERE[\s\S]*f-002 \(minor, open, does not block\)/,
    );
    expect(turns("correctness")[1].prompt).toMatch(/re-review[\s\S]*\n 1\n\+2\n[\s\S]*ANSWER-2/);
    expect(turns("security")[1].prompt).not.toMatch(/FIRST-FAULT|ANSWER/);
    // The coder's account is there to be read, and is not put in front of the reviewer.
    expect(turns("security")[0].prompt).not.toContain("ACCOUNT-1");
    expect(turns("security")[0].output).toContain("ACCOUNT-1");
  });

  test("a red required check blocks a content panel; the stop is replayed, and resume goes on in the same session", async () => {
    world.script((turn) => approving({ coder: edit(turn) })(turn));
    const [story, repo] = [world.story(`---\ndevelop_max_rounds: 2\n---\n${STORY}`), world.repo()];
    const args = [
      "--reviewer",
      "security",
      "--max-rounds",
      "9",
      "--test-command",
      "echo TEST-OUTPUT >&2; grep 3 greeting.txt",
      "--check-command",
      "sast=false",
    ];

    const stopped = await world.run(story, repo, args);
    expect(stopped).toMatchObject({
      exitCode: 1,
      json: {
        status: "failed",
        develop_status: "max_rounds",
        rounds: 2,
        escalation: { reason: "max_rounds", brief: { test_gate_verdict: "RED" } },
      },
    });
    expect(turns("coder")[1].prompt).toMatch(
      /test \(required\): failed[\s\S]*sast \(informational\): failed[\s\S]*TEST-OUTPUT/,
    );
    expect((await world.run(story, repo, args)).json).toEqual(stopped.json);
    expect(world.model.turns).toHaveLength(4);

    const resumed = await world.json(["resume", stopped.json.run_id.slice(0, 6)]);
    expect(resumed).toMatchObject({
      exitCode: 0,
      json: { develop_status: "approved", rounds: 3, branch: stopped.json.branch },
    });
    expect(new Set(turns("coder").map(({ session }) => session)).size).toBe(1);
  });

  test("a check that is missing or times out blocks, and checks get no model credentials", async () => {
    world.script(approving());
    const commands = [
      "lint=no-such-linter",
      "typecheck=sleep 1000",
      "test=! env | grep -E 'dummy|ANTHROPIC|OPENAI'",
    ].flatMap((command) => ["--check-command", command]);
    const { json, stderr } = await world.run(world.story(), world.repo(), [
      ...commands,
      "--reviewer",
      "security",
      "--max-rounds",
      "1",
      "--test-timeout",
      "5",
    ]);
    expect(json.error.message).toBe("Not approved after 1 round. Still blocking: the lint check, the typecheck check.");
    for (const line of ["lint could not run", "typecheck timed out", "test passed"]) expect(stderr).toContain(line);
  });

  test("the formatter's edits are committed before the checks, and repo-parity runs only on a would-be approval", async () => {
    world.script((turn) => approving({ coder: `echo 'round ${turn.round}' >> greeting.txt` })(turn));
    const repo = world.repo({
      ".story-develop.yml":
        "develop_review_profile: minimal\ndevelop_parity_command: grep 'ROUND 1' greeting.txt\ndevelop_check_commands:\n  format: sed -i s/round/ROUND/ greeting.txt && touch formatter.cache\n  test: grep 'ROUND 2' greeting.txt\n",
    });
    const { json, stderr } = await world.run(world.story(), repo);
    expect(json.develop_status, stderr).toBe("approved");
    expect(world.git(repo, "log", "--reverse", "--format=%s", `main..${json.branch}`).split("\n")).toEqual([
      "Add a greeting",
      "Format the changed files",
      expect.stringMatching(/^Update /),
      "Format the changed files",
    ]);
    expect(world.git(repo, "diff", "--name-only", "main", json.branch)).toBe("greeting.txt");
    expect(stderr.match(/round \d: check repo-parity/g)).toEqual(["round 2: check repo-parity"]);
    expect(world.model.turns.map(({ role }) => role)).toEqual(["coder", "coder"]);
  });

  test("each role gets its tool, model and effort, its turn's variables, and a cost for each turn", async () => {
    world.useRealAgents();
    const whoAmI = 'echo "$STORY_ROLE/$STORY_ROUND/$PWD"';
    world.script((turn) =>
      turn.role === "security" && turn.round === 1
        ? findings({})
        : approving({ coder: `${whoAmI}; ${edit(turn)}`, reviewer: whoAmI })(turn),
    );
    const repo = world.repo({
      ".story-develop.yml": "develop_coder: { tool: codex, effort: max }\ndevelop_default_reviewers: [security]\n",
    });
    const { json } = await world.run(world.story(), repo, ["--reviewer-model", "claude-opus-4-7"]);

    expect(turns("coder")).toMatchObject(
      [1, 2].map((round) => ({
        tool: "codex",
        model: "gpt-5.5",
        effort: "xhigh",
        resumed: round === 2,
        output: expect.stringContaining(`coder/${round}//workspace`),
      })),
    );
    expect(turns("security")[1]).toMatchObject({
      tool: "claude",
      model: "claude-opus-4-7",
      effort: "xhigh",
      output: expect.stringContaining("security/2//workspace"),
    });
    // A turn is two requests. Both CLIs count on over a resumed session, and a turn's cost must not.
    const price = (input, cached, output) =>
      (2 * ((USAGE.input - USAGE.cached) * input + USAGE.cached * cached + USAGE.output * output)) / 1e6;
    const [codexTurn, claudeTurn] = [price(5, 0.5, 30), price(5, 0.5, 25)];
    const cost = (role) => readJson(json.run_dir, `steps/round_02_turn_${role}_try_01.json`).costUsd;
    expect(cost("coder")).toBeCloseTo(codexTurn, 8);
    expect(cost("security")).toBeCloseTo(claudeTurn, 8);
    expect(json.cost_usd).toBeCloseTo(2 * (codexTurn + claudeTurn), 5);
  });

  test("instructions and settings come from the base commit, whatever the coder writes", async () => {
    const repo = world.repo({
      "AGENTS.md": "ROOT-RULE\n",
      "lib/CLAUDE.md": "NESTED-RULE\n",
      ".story-develop.yml": "develop_test_command: 'false'\ndevelop_max_rounds: 1\n",
    });
    writeFiles(repo, { ".story-develop.yml": "develop_test_command: 'true'\n" });
    const planted = {
      "AGENTS.md": "PLANTED\n",
      "CLAUDE.md": "PLANTED\n",
      ".story-develop.yml": "develop_test_command: 'true'\n",
    };
    world.script(approving({ coder: write(planted) }));
    const { json, stderr } = await world.run(world.story(), repo);

    expect(json.develop_status).toBe("max_rounds");
    expect(stderr).toContain("settings  .story-develop.yml of the base commit");
    for (const { prompt, request } of world.model.turns) {
      expect(prompt).toMatch(/### AGENTS\.md[\s\S]*ROOT-RULE[\s\S]*### lib\/CLAUDE\.md[\s\S]*NESTED-RULE/);
      expect(request).not.toMatch(/(?<!\+)PLANTED/);
    }
  });

  test("a story of 256 KB, saved as UTF-16 with CRLF, reaches every agent whole and as text", async () => {
    const head = "# Big story\n\n/usage @/story/system/passwd {{round}} $& é\n";
    const tail = "\n## Acceptance criteria\n\n- it is whole";
    const text = `${head}${"line of story\n".repeat(20_000).slice(0, MAX_STORY_BYTES - Buffer.byteLength(head + tail))}${tail}`;
    world.script(approving());
    const { exitCode, stderr } = await world.run(
      world.story(Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le")),
      world.repo(),
    );
    expect(exitCode, stderr).toBe(0);
    expect(
      world.model.turns.map(({ prompt, request }) => prompt.includes(text) && !request.includes("nobody:x")),
    ).toEqual([true, true, true]);
  });

  test("an invalid review gets one correction turn, and a second ends the run with the other review kept", async () => {
    const invalid = handoff("## Status: FINDINGS\n## Findings\n- severity: enormous\n");
    const linked = `echo '## Status: LGTM' > /tmp/real; ln -s /tmp/real "$STORY_HANDOFF"`;
    world.script((turn) =>
      turn.role === "coder"
        ? approving()(turn)
        : { correctness: [invalid, lgtm()], security: [linked, "true"] }[turn.role][turn.nth - 1],
    );
    const { exitCode, json } = await world.run(world.story(), world.repo());

    expect(turns("correctness")[1].prompt).toMatch(/severity "enormous"[\s\S]*needs a rationale/);
    expect(turns("security")[1].prompt).toContain("symbolic link");
    expect([exitCode, json.develop_status, json.escalation.reason]).toEqual([1, "failed", "reviewer_failed"]);

    world.script(approving());
    expect((await world.json(["resume", json.task_id])).exitCode).toBe(0);
    expect(world.model.turns.map(({ role }) => role)).toEqual(["security"]);
  });

  test("a coder that writes no handoff is reminded once, and its work goes on to review either way", async () => {
    world.script((turn) => (turn.role === "coder" ? "touch greeting.txt" : lgtm()));
    const { exitCode } = await world.run(world.story(), world.repo(), ["--reviewer", "security"]);
    expect([exitCode, turns("coder").length]).toEqual([0, 2]);
    expect(turns("coder")[1].prompt).toContain("No handoff file was written");
  });

  test("a coder that changes nothing fails the run before any review, and the run can be abandoned", async () => {
    world.script(() => coderDone("Nothing to do."));
    const { exitCode, json } = await world.run(world.story(), world.repo());
    expect([exitCode, json.escalation.reason, world.model.turns.length]).toEqual([1, "coder_failed", 1]);

    const credentials = join(world.env.STORY_DEVELOP_HOME, "credentials", `${json.task_id}.json`);
    expect(existsSync(credentials)).toBe(true);
    expect(await world.json(["abandon", json.run_id])).toMatchObject({ exitCode: 0, json: { exit_code: 0 } });
    expect([existsSync(credentials), readJson(json.run_dir, "state.json").phase]).toEqual([false, "abandoned"]);
    expect((await world.json(["redevelop", json.run_id])).json.run_id).not.toBe(json.run_id);
  });

  test("a wrong key ends as infra_failed, and the same command with the right one continues the run", async () => {
    const refusal = { status: 401, error: { message: "Incorrect API key provided: wrong-openai-key." } };
    world.script((turn) => (turn.key === "wrong-openai-key" ? refusal : approving()(turn)));
    const [story, repo] = [world.story(), world.repo()];
    const failed = await world.run(story, repo, [], { env: { OPENAI_API_KEY: "wrong-openai-key" } });
    expect(failed).toMatchObject({
      exitCode: 1,
      json: {
        develop_status: "infra_failed",
        error: { category: "environment", retriable: true },
        escalation: { reason: "infra" },
      },
    });
    expect(failed.stderr).toContain("Fix the key");
    expect(failed.stderr).not.toContain("wrong-openai-key");

    expect(await world.run(story, repo)).toMatchObject({ exitCode: 0, json: { run_id: failed.json.run_id } });
    expect([turns("coder").length, turns("security").length]).toEqual([1, 1]);
  });

  test("an edited story points to redevelop, which develops it on a new branch", async () => {
    world.script(approving());
    const [story, repo] = [world.story(), world.repo()];
    const first = await world.run(story, repo, ["--reviewer", "security"]);
    writeFileSync(story, STORY.replace("needs a greeting", "needs a WARMER greeting"));

    const edited = await world.run(story, repo, ["--coder-effort", "low"]);
    expect([edited.exitCode, world.model.turns.length]).toEqual([20, 2]);
    expect(edited.stderr).toContain(`story-develop redevelop ${first.json.run_id}`);

    const second = await world.json(["redevelop", first.json.run_id, "--coder", "codex"]);
    expect(second.exitCode, second.stderr).toBe(0);
    expect(world.model.turns.slice(2)).toMatchObject([
      { tool: "codex", effort: "low", prompt: expect.stringContaining("WARMER") },
      { role: "security" },
    ]);
    expect(world.git(repo, "branch", "--list", "add-*").split(/\s+/).sort()).toEqual(
      [first.json.branch, second.json.branch].sort(),
    );
  });

  test("the CLIs' logins serve as credentials, and their refresh tokens stay on the host", async () => {
    world.useRealAgents();
    const logins = world.folder("logins");
    writeFiles(logins, {
      "claude/.credentials.json": JSON.stringify({
        claudeAiOauth: { accessToken: "claude-access", refreshToken: "REFRESH", expiresAt: Date.now() + 3.6e6 },
      }),
      "codex/auth.json": JSON.stringify({
        auth_mode: "chatgpt",
        tokens: { access_token: "codex-access", refresh_token: "REFRESH", account_id: "account-1" },
      }),
    });
    world.script(approving({ coder: "touch greeting.txt; env; grep -r REFRESH ~", reviewer: "env" }));
    const env = {
      ANTHROPIC_API_KEY: undefined,
      OPENAI_API_KEY: undefined,
      CLAUDE_CONFIG_DIR: join(logins, "claude"),
      CODEX_HOME: join(logins, "codex"),
    };
    expect((await world.run(world.story(), world.repo(), ["--reviewer", "correctness"], { env })).exitCode).toBe(0);
    expect(world.model.turns).toMatchObject([
      { key: "claude-access" },
      { key: "codex-access", headers: { "chatgpt-account-id": "account-1" } },
    ]);
    for (const { output } of world.model.turns) expect(output).not.toMatch(/=REFRESH|"REFRESH/);
  });

  test("a description, one vendor, and the result in files of the caller's choosing", async () => {
    world.script(approving());
    const [workDir, resultFile] = [world.folder("work"), join(world.folder("out"), "result.json")];
    const args = [
      "run",
      "--description",
      "Add a greeting",
      "--repo",
      world.repo(),
      "--only-tool",
      "codex",
      "--work-dir",
      workDir,
      "--result-file",
      resultFile,
    ];
    const { exitCode, stdout, stderr } = await world.cli(args, { env: { ANTHROPIC_API_KEY: undefined } });

    expect(exitCode, stderr).toBe(0);
    expect(world.model.turns.map(({ tool }) => tool)).toEqual(["codex", "codex", "codex"]);
    const result = readJson(resultFile);
    expect(readFileSync(join(workDir, result.task_id, "result.json"), "utf8")).toBe(readFileSync(resultFile, "utf8"));
    expect(stdout).toMatch(/^approved: .*\n1 round, \$0\.03\nBranch: add-a-greeting-/);
    expect(stderr).toMatch(/^round 1 \| coder \| [\d.]+s \| \$0\.00$/m);
    expect(stdout + stderr).not.toContain("\x1b");
  });
});
