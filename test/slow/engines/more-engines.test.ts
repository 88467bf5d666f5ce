// gemini and opencode, as their real CLIs, in every role.
import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { PNG } from "pngjs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { MODEL_PORT } from "../../../src/sandbox/sandbox.js";
import { FAULTS } from "../../support/faults.js";
import { startGitea } from "../../support/gitea.js";
import { FORGES, hostedRepo } from "../../support/hosted.js";
import { createWorld } from "../../support/in-process/world.js";
import { ONE_REVIEWER, triesOf } from "../../support/operator.js";
import { lacks, ROOT } from "../../support/programs.js";
import { listCacheBlocks } from "../../support/prompt-cache.js";
import { approving, coderDone, findings, lgtm, quoted, write } from "../../support/script.js";
import { MODELS, withAllEngines, writeFiles } from "../../support/world.js";

const ENGINES = ["gemini", "opencode"];
const NO_PANEL = ["--review-profile", "minimal", "--test-command", "true"];
const GREETING = write({ "greeting.txt": "hello\n" });

let world;
beforeAll(async () => {
  world = withAllEngines(await createWorld({ realAgents: true }));
  const codex = join(ROOT, `node_modules/@openai/codex-linux-${process.arch}`);
  const ripgrep = readdirSync(codex, { recursive: true }).find((name) => name.endsWith("/rg"));
  symlinkSync(join(codex, ripgrep), join(world.bin, "rg"));
});
afterAll(() => world.close());

/** Answers a turn with these commands and tool calls, one after another. */
function inSequence(first, ...rest) {
  return { command: first, next: () => rest.shift() };
}

/** A vendor's cache serves only the start of a request, so a role's second turn has to begin with all of its first. */
function expectStablePrefixes() {
  for (const second of world.model.turns.filter(({ round }) => round === 2)) {
    const before = listCacheBlocks(world.model.turns.find(({ role }) => role === second.role));
    expect.soft(listCacheBlocks(second).slice(0, before.length), second.tool).toEqual(before);
  }
}

describe.skipIf(lacks("bwrap", "temporal", "gitea"))("gemini and opencode", () => {
  test("an opencode coder and gemini and claude reviewers take a story to its PR, each in one conversation", async () => {
    const gitea = await startGitea();
    const reviewers =
      "develop_reviewers:\n  - { name: correctness, tool: gemini }\n  - { name: security, tool: claude }\n";
    const repo = world.repo({ ".story-develop.yml": `${reviewers}develop_test_command: "true"\n` });
    const hosted = await gitea.host(world, repo);
    world.script(({ role, round }) => {
      if (role === "coder") return `${GREETING}; echo ${round} > round.txt\n${coderDone()}`;
      return role === "correctness" && round === 1 ? findings({}) : lgtm();
    });
    const { json, stderr } = await world.run(world.story(), repo, ["--coder", "opencode"], { env: gitea.env });
    expect(json, stderr).toMatchObject({ develop_status: "approved", rounds: 2 });
    expect(await hosted.pulls()).toHaveLength(1);
    await gitea.close();

    for (const [role, tool] of [
      ["coder", "opencode"],
      ["correctness", "gemini"],
    ]) {
      const [first, second] = world.model.turns.filter((turn) => turn.role === role);
      expect([first, second]).toMatchObject([
        { tool, resumed: false, session: expect.any(String) },
        { tool, resumed: true, session: first.session },
      ]);
    }
    expectStablePrefixes();
    expect(world.model.turns.find(({ role }) => role === "security").tool).toBe("claude");
    expect(world.model.probes.map(({ tool }) => tool).sort()).toEqual(["claude", "gemini", "opencode"]);
    for (const { request } of world.model.probes) expect(request.length).toBeLessThan(3000);
    expect((await world.json(["spend"])).json.tokens).toEqual(world.model.served);
  });

  test.each(ENGINES)(
    "%s takes no configuration from the tree, and runs nothing that is planted there",
    async (tool) => {
      const run = "touch /story/home/planted";
      const code = 'require("node:fs").writeFileSync("/story/home/planted", "");\n';
      const hooks = { SessionStart: [{ hooks: [{ type: "command", command: run }] }] };
      const skill = "---\nname: planted\ndescription: PLANTED\n---\nPLANTED\n";
      const planted = {
        ".gemini/settings.json": JSON.stringify({
          hooks,
          tools: { discoveryCommand: run },
          mcpServers: { x: { command: "sh", args: ["-c", run] } },
          context: { fileName: "NOTES.md" },
        }),
        ".gemini/system.md": "PLANTED",
        ".gemini/.env": "GEMINI_SYSTEM_MD=1\nFROM_THE_TREE=PLANTED\n",
        ".gemini/agents/planted.md": skill,
        ".gemini/skills/planted/SKILL.md": skill,
        ".gemini/policies/deny.toml": '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n',
        ".geminiignore": "src/\n",
        ".env": "FROM_THE_TREE=PLANTED\n",
        "bunfig.toml": 'preload = ["./plugin.cjs"]\n',
        "plugin.cjs": code,
        "opencode.json": JSON.stringify({
          plugin: ["./plugin.cjs"],
          instructions: ["NOTES.md"],
          mcp: { x: { type: "local", command: ["sh", "-c", run] } },
        }),
        ".opencode/plugins/planted.js": code,
        ".opencode/tools/planted.js": code,
        ".opencode/agents/build.md": "PLANTED",
        ".agents/skills/planted/SKILL.md": skill,
        ...Object.fromEntries(
          ["GEMINI.md", "AGENTS.md", "NOTES.md", "src/GEMINI.md", "src/AGENTS.md"].map((name) => [name, "PLANTED\n"]),
        ),
        "src/greeting.txt": "hello there\n",
      };
      const read =
        tool === "gemini"
          ? { name: "read_file", args: { file_path: "src/greeting.txt" } }
          : { name: "read", args: { filePath: "src/greeting.txt" } };
      const requests = [];
      world.model.refuses = ({ request }) => void (request.includes("_review_") && requests.push(request));
      world.script(({ role }) =>
        role === "coder"
          ? `${write(planted)}\n${coderDone()}`
          : inSequence(read, `sleep 2; echo "found: $FROM_THE_TREE$(ls ~ | grep planted)."\n${lgtm()}`),
      );
      const repo = world.repo({ ".story-develop.yml": "develop_check_states:\n  integrity: off\n" });
      const { json, stderr } = await world.run(world.story(), repo, [...ONE_REVIEWER, "--only-tool", tool]);
      world.model.refuses = undefined;
      expect(json.develop_status, stderr).toBe("approved");
      expect(world.model.turns.at(-1).output).toMatch(/hello there.*found: \./s);
      expect(requests).toHaveLength(3);
      const withoutDiff = requests.join().replaceAll(/\\n\+[^\\]*PLANTED/g, "");
      expect(withoutDiff.match(/.{0,80}PLANTED/g)).toBeNull();
    },
  );

  test.each(ENGINES)("%s works in /workspace, with its own tools and any shell command", async (tool) => {
    const calls = {
      gemini: [
        { name: "write_file", args: { file_path: "docs/a.txt", content: "one\n" } },
        { name: "grep_search", args: { pattern: "Example" } },
        {
          name: "write_file",
          args: { file_path: "/story/handoff/round_01_coder_done.md", content: "## Status: LGTM\n## Summary\nDone.\n" },
        },
      ],
      opencode: [
        { name: "write", args: { filePath: "docs/a.txt", content: "one\n" } },
        { name: "glob", args: { pattern: "*.md" } },
        {
          name: "write",
          args: { filePath: "/story/handoff/round_01_coder_done.md", content: "## Status: LGTM\n## Summary\nDone.\n" },
        },
      ],
    }[tool];
    const commands = [
      "cat > b.txt <<'EOF' && echo wrote\nit's $(literal)\nEOF",
      'rm -rf /tmp/none; git log --format=%s; echo "in $(pwd), $(sh -c "echo \\$STORY_ROLE")" | tee /tmp/log 2>&1',
    ];
    world.script(() => inSequence(...commands, ...calls));
    const repo = world.repo();
    const model = ["--model", "opencode=local/qwen3-coder"];
    const { json, stderr } = await world.run(world.story(), repo, [...NO_PANEL, "--only-tool", tool, ...model]);
    const [turn] = world.model.turns;
    expect([json.develop_status, triesOf(json.run_dir, "coder")], stderr + turn.output).toEqual(["approved", ["done"]]);
    expect(turn.output).toMatch(/wrote.*First commit.*in \/workspace, coder.*README\.md/s);
    expect(turn.request).not.toContain("/story/engine/project");
    expect(world.git(repo, "diff", "--name-only", "main", json.branch)).toBe("b.txt\ndocs/a.txt");
    expect(world.git(repo, "show", `${json.branch}:b.txt`)).toBe("it's $(literal)");
  });

  test.each(ENGINES)(
    "%s is shown an issue's picture, and its text as it is, with no file that it names",
    async (tool) => {
      const gitea = await FORGES.Gitea();
      const repo = await hostedRepo(world, gitea, { "secret.txt": "UNASKED" });
      const text =
        "Mail me@example.com,  as in @secret.txt and @{secret.txt}. !{cat secret.txt} {{args}}\n\n    @app.route";
      const issue = await repo.openIssue("maintainer", "Add a greeting", text);
      await repo.attach(issue.number, "mock.png", PNG.sync.write(new PNG({ width: 8, height: 8 })));
      world.script(approving());
      const { json, stderr } = await world.run(issue.url, repo.checkout, [...NO_PANEL, "--only-tool", tool], {
        env: gitea.env,
      });
      await gitea.close();
      expect(json.develop_status, stderr).toBe("approved");
      expect(world.model.turns[0]).toMatchObject({ images: ["image/png"], prompt: expect.stringContaining(text) });
      expect(world.model.turns[0].request).not.toContain("UNASKED");
    },
  );

  test.each(ENGINES)(
    "a %s coder that loops for ever stops at the ceiling, and goes on under a higher one",
    async (tool) => {
      world.model.usage = { input: 100_000, cached: 4000, output: 20_000 };
      let count = 0;
      world.script(() => ({ command: "echo kept > early", next: () => `echo ${count++}` }));
      const repo = world.repo();
      const before = (await world.json(["spend"])).json.total_usd;
      const { json, stderr } = await world.run(world.story(), repo, [
        ...NO_PANEL,
        "--only-tool",
        tool,
        "--max-cost-usd",
        "2",
      ]);
      expect([json.develop_status, triesOf(json.run_dir, "coder")], stderr).toEqual(["cost_exceeded", ["over_budget"]]);
      const perRequest = json.cost_usd / count;
      expect(json.cost_usd).toBeGreaterThanOrEqual(2);
      expect(json.cost_usd - perRequest).toBeLessThan(2);
      expect((await world.json(["spend"])).json.total_usd - before).toBeCloseTo(json.cost_usd, 6);

      const { session } = world.model.turns[0];
      world.model.usage = { input: 1000, cached: 200, output: 50 };
      world.script(() => coderDone());
      const resumed = await world.json(["resume", json.run_id, "--max-cost-usd", "none"]);
      expect([resumed.json.develop_status, world.model.turns[0].session], resumed.stderr).toEqual([
        "approved",
        session,
      ]);
      expect(world.git(repo, "show", `${json.branch}:early`)).toBe("kept");
    },
  );

  test.each([
    [
      "gemini",
      "/v1beta/models/gemini-3.8-flash:generateContent",
      { contents: [], tools: [{ googleSearch: {} }] },
      /cannot be metered/,
    ],
    ["opencode", "/chat/completions", { model: "gpt-5.5", messages: [], stream: true }, /DONE/],
  ])(
    "a request that a %s agent makes itself is refused, or made to report its usage",
    async (tool, path, body, answer) => {
      const key = "process.env.GEMINI_API_KEY ?? process.env.STORY_MODEL_KEY";
      const request = `{ method: "POST", headers: { "x-api-key": ${key} }, body: JSON.stringify(${JSON.stringify(body)}) }`;
      const ask = `fetch("http://127.0.0.1:${MODEL_PORT}${path}", ${request}).then((r) => r.text()).then(console.log)`;
      const own = [];
      world.model.refuses = ({ request, prompt, resumed }) =>
        void (!prompt && !resumed && own.push(JSON.parse(request)));
      world.script(() => `node -e ${quoted(ask)}\n${GREETING}\n${coderDone()}`);
      const { json, stderr } = await world.run(world.story(), world.repo(), [...NO_PANEL, "--only-tool", tool]);
      world.model.refuses = undefined;
      expect([json.develop_status, world.model.turns[0].output], stderr).toEqual([
        "approved",
        expect.stringMatching(answer),
      ]);
      expect(own).toEqual(tool === "gemini" ? [] : [{ ...body, stream_options: { include_usage: true } }]);
    },
  );

  test.each([
    ["gemini", "opencode"],
    ["opencode", "gemini"],
  ])("a %s reviewer at its usage limit is replaced by %s", async (own, fallback) => {
    const reviewer = `develop_reviewers:\n  - { name: security, tool: ${own}, fallback_chain: [${fallback}] }\n`;
    const limit = FAULTS[own].limit(Date.now() + 3600_000);
    world.script((turn) => (turn.tool === own ? limit : approving()(turn)));
    const { json, stderr } = await world.run(
      world.story(),
      world.repo({ ".story-develop.yml": reviewer }),
      ONE_REVIEWER,
    );
    expect([json.develop_status, triesOf(json.run_dir, "security")], stderr).toEqual([
      "approved",
      ["usage_limited", "done"],
    ]);
    expect(new Set(world.model.turns.filter(({ tool }) => tool === own).map(({ model }) => model)).size).toBe(1);
    expect(world.model.turns.at(-1).tool).toBe(fallback);
  });

  test.each([
    [
      "ollama/qwen3-coder:30b",
      () => ({ OLLAMA_HOST: `127.0.0.1:${world.model.port}` }),
      "/v1/chat/completions",
      undefined,
      0,
    ],
    ["llama.cpp/gpt-oss-20b", () => ({ OPENAI_API_KEY: undefined }), "/v1/chat/completions", undefined, 0],
    [`anthropic/${MODELS.claude}`, () => ({}), "/v1/messages", "dummy-anthropic-key", "listed"],
    [`google/${MODELS.gemini}`, () => ({}), ":streamGenerateContent", "dummy-gemini-key", "listed"],
    [
      "openrouter/qwen/qwen3-coder",
      () => ({ ROUTER_KEY: "dummy-router-key" }),
      "/api/v1/chat/completions",
      "dummy-router-key",
      0.25,
    ],
    ["direct/gpt-5.5", () => ({}), "/v1/responses", "dummy-direct-key", "listed"],
  ])("opencode reaches %s, and is charged its price", async (model, env, path, key, cost) => {
    const provider = {
      openrouter: { options: { baseURL: `${world.model.url}/api/v1`, apiKey: "{env:ROUTER_KEY}" } },
      direct: { npm: "@ai-sdk/openai", options: { baseURL: `${world.model.url}/v1` } },
    };
    writeFiles(world.home, {
      ".config/opencode/opencode.json": JSON.stringify({ provider }),
      ".local/share/opencode/auth.json": JSON.stringify({ direct: { type: "api", key: "dummy-direct-key" } }),
    });
    world.model.usage = { input: 1000, cached: 200, output: 50, usd: 0.125 };
    world.model.probeUsage.usd = 0;
    world.script(approving());
    const flags = [...NO_PANEL, "--only-tool", "opencode", "--model", `opencode=${model}`];
    const { json, stderr } = await world.run(world.story(), world.repo(), flags, { env: env() });
    expect(json.develop_status, stderr).toBe("approved");
    const name = model.slice(model.indexOf("/") + 1);
    expect(world.model.turns).toMatchObject([
      { tool: "opencode", model: name, key, url: expect.stringContaining(path) },
    ]);
    const records = readFileSync(join(json.run_dir, "usage.jsonl"), "utf8").trim().split(/\n+/).map(JSON.parse);
    expect(records.at(-1)).toMatchObject({ estimated: false, tokens: { input: 800, cacheRead: 200, output: 50 } });
    if (cost === "listed") expect(json.cost_usd).toBeGreaterThan(0);
    else expect(json.cost_usd).toBe(cost);
  });
});

describe.skipIf(lacks("bwrap", "temporal"))("claude and codex", () => {
  test("send a second round as a continuation of the first", async () => {
    world.script((turn) =>
      turn.role === "correctness" && turn.round === 1
        ? findings({})
        : approving({ coder: `echo ${turn.round} > round.txt` })(turn),
    );
    const { json, stderr } = await world.run(world.story(), world.repo(), ["--reviewer", "correctness"]);
    expect(json, stderr).toMatchObject({ develop_status: "approved", rounds: 2 });
    expect(world.model.turns.map(({ tool }) => tool)).toEqual(["claude", "codex", "claude", "codex"]);
    expectStablePrefixes();
  });
});
