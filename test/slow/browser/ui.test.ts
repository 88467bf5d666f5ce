import { request } from "node:http";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ASKING_STORY, asking, QUESTION } from "../../support/asking-story.js";
import { openPage, startBrowser, startUi } from "../../support/browser.js";
import { building, storyOf, writeEpic } from "../../support/epic.js";
import { startGitea } from "../../support/gitea.js";
import { eventually } from "../../support/http.js";
import { createWorld } from "../../support/in-process/world.js";
import { multiplyRun } from "../../support/many-runs.js";
import { learned, storeLessons } from "../../support/memory.js";
import { ONE_REVIEWER, stepsIn } from "../../support/operator.js";
import { lacks } from "../../support/programs.js";
import { coderDone, findings } from "../../support/script.js";
import { STORY } from "../../support/world.js";

const MARKUP = "<img src=x onerror=document.write(1)><b>bold</b>";

describe.skipIf(lacks("bwrap", "temporal", "gitea", "chromium"))("the page", () => {
  let world;
  let gitea;
  let ui;
  let browser;
  beforeAll(async () => {
    gitea = await startGitea();
    world = await createWorld({ env: gitea.env });
    // It is started with no credential: a run keeps its own.
    const bare = { env: { ANTHROPIC_API_KEY: undefined, GITEA_TOKEN: undefined } };
    [ui, browser] = await Promise.all([startUi({ cli: (args) => world.cli(args, bare) }), startBrowser(world)]);
  });
  afterAll(async () => {
    await Promise.all([browser?.close(), ui?.close(), gitea?.close()]);
    await world?.close();
  });

  const tab = (page, name) => page.getByRole("navigation").getByRole("link", { name }).click();
  const overflows = (page) => page.evaluate(() => document.documentElement.scrollWidth > innerWidth);

  test("has a stopped run answered from the inbox, by keyboard, and then shows it delivered, with its record as text", async () => {
    const repo = world.repo();
    const hosted = await gitea.host(world, repo);
    world.script((turn) => asking(turn, ` ${MARKUP}`));
    const story = world.story(ASKING_STORY.replace("webhooks", `webhooks ${MARKUP}`));
    const { json, stderr } = await world.run(story, repo, [...ONE_REVIEWER, "--test-command", "echo 12 passed"]);
    expect(json.develop_status, stderr).toBe("needs_decision");

    const { page, problems } = await openPage(browser, ui.url);
    const card = page.getByRole("article");
    await card.getByText(QUESTION).waitFor();
    expect(await card.innerText()).toMatch(/Retry failed webhooks <img.*has a question.*round 2.*\$0\.0\d/s);
    expect(await card.getByRole("button").allInnerTexts()).toEqual([
      "Resume",
      "Deliver as it is",
      "Redevelop",
      "Abandon",
    ]);
    for (let stop = 0; stop < 3; stop++) await page.keyboard.press("Tab");
    await page.keyboard.type("Only 5xx.");
    for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);

    const delivered = page.getByRole("region", { name: "Delivered" });
    const url = await delivered.getByRole("link", { name: "PR #1" }).getAttribute("href");
    expect([url, await card.count()]).toEqual([(await hosted.pulls())[0].html_url, 0]);
    expect(world.model.turns.find(({ round }) => round === 3).prompt).toContain("Only 5xx.");

    await delivered.getByRole("link", { name: /Retry failed/ }).click();
    await page.getByText("approved: Approved in round 3").waitFor();
    expect(await page.getByRole("main").innerText()).toMatch(
      /Round 1.*coder finished.*check test passed.*Round 2.*you chose resume.*Round 3/s,
    );
    expect(await page.getByRole("link", { name: "Temporal" }).getAttribute("href")).toContain(json.workflow_id);
    await tab(page, "findings");
    await page.getByText("security/f-001").click();
    expect(await page.getByRole("listitem").allInnerTexts()).toEqual(
      [
        /^security raised it in round 1.*<b>bold/s,
        /^coder asked for a decision in round 2.*4xx/s,
        /^security upheld it/,
        /^security closed it as accepted in round 3/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
    await tab(page, "diff");
    expect(await page.locator(".line:has(+ .finding)").innerText()).toContain("response.status < 500");
    expect(await page.locator("main img, main b").count()).toBe(0);
    await tab(page, "criteria");
    expect(await page.getByRole("article").innerText()).toMatch(/AC-1.*sent again.*security.*met.*src\/webhooks.js/s);
    await tab(page, "cost");
    expect(await page.getByRole("row").last().innerText()).toMatch(/^All\s+\$0.01\s+\$0.01\s+\$0.03$/);
    expect(problems).toEqual([]);
  });

  test("shows a turn as it goes, on a phone, and steers, cancels and abandons its run", async ({ onTestFinished }) => {
    world.useFullStack();
    const ui = await startUi(world);
    onTestFinished(ui.close);
    world.script(() => "echo looking-around; sleep 600");
    const { json } = await world.run(world.story(), world.repo(), [...ONE_REVIEWER, "--detach"]);
    const { page, problems } = await openPage(browser, ui.url, { viewport: { width: 360, height: 700 } });
    page.on("dialog", (dialog) => dialog.accept());
    await page.getByRole("region", { name: "Running" }).getByRole("link").click();
    await page.getByRole("log").getByText("looking-around").waitFor();
    expect(await overflows(page)).toBe(false);
    await page.getByLabel("Guidance").fill("Use tabs.");
    await page.getByRole("button", { name: "Send guidance" }).click();
    await page.getByText("guidance: Use tabs.").waitFor();
    await world.cli(["stop"]);
    await page.getByText("The service is down, so this run is not moving").waitFor();
    await page.getByRole("button", { name: "Cancel the run" }).click();
    await page.getByRole("button", { name: "Abandon" }).click();
    await page.getByText("you chose abandon").waitFor();
    expect(stepsIn(json.run_dir).find(({ kind }) => kind === "stop").summary).toBe("Cancelled by the operator.");
    expect([await overflows(page), problems]).toEqual([false, []]);
  });

  test("copes with a diff of 20,000 lines and with 1,000 runs, and refuses an answer to an earlier stop", async () => {
    world.script(({ role }) =>
      role === "coder" ? `seq 20000 > long.txt\n${coderDone()}` : findings({ files: '["long.txt:19999"]' }),
    );
    const { json } = await world.run(world.story(STORY.replace("a greeting", "numbers")), world.repo(), [
      ...ONE_REVIEWER,
      "--max-rounds",
      "1",
    ]);
    const { page, problems } = await openPage(browser, `${ui.url}#runs/${json.task_id}/${json.run_id}/diff`);
    expect(await page.locator(".line:has(+ .finding)").textContent()).toBe("19999");
    expect(await page.locator(".added").count()).toBe(20_000);
    const late = await ask(
      "POST",
      `/api/runs/${json.task_id}/${json.run_id}`,
      authorised(),
      '{"name":"abandon","stop":7}',
    );
    expect(late).toEqual([400, expect.stringContaining("moved on")]);

    multiplyRun(world, json, 1000);
    await page.getByRole("link", { name: "Inbox" }).click();
    await page.getByRole("heading", { name: "Needs you 1000" }).waitFor();
    await page.getByRole("searchbox").fill(json.run_id);
    await eventually(async () => (await page.getByRole("article").count()) === 1, "the filter");
    expect(problems).toEqual([]);
  });

  const token = () => new URL(ui.url).searchParams.get("token");
  const authorised = () => ({ authorization: `Bearer ${token()}` });
  function ask(method, path, headers, body = "") {
    return new Promise((resolve, reject) => {
      request(new URL(path, ui.url), { method, headers, agent: false }, async (response) =>
        resolve([response.statusCode, Buffer.concat(await response.toArray()).toString()]),
      )
        .on("error", reject)
        .end(body);
    });
  }

  test("needs its token, and refuses other origins and hosts, and what is no command", async () => {
    const asked = [
      ["GET", "/api/runs", authorised()],
      ["GET", "/", {}],
      ["GET", "/api/runs", { authorization: "Bearer wrong" }],
      ["POST", `/api/runs/a/b?token=${token()}`, {}, "{}"],
      ["GET", "/api/runs", { ...authorised(), origin: "http://127.0.0.1:1" }],
      ["GET", "/api/runs", { ...authorised(), host: "stranger.invalid" }],
      ["POST", "/api/runs/a/b", authorised(), '{"name":"close"}'],
      ["GET", "/api/runs/..%2f..%2fetc/00000000", authorised()],
      ["POST", "/api/runs/a/b", authorised(), "x".repeat(270_000)],
    ];
    const statuses = await Promise.all(asked.map(async (each) => (await ask(...each))[0]));
    expect(statuses).toEqual([200, 401, 401, 401, 403, 403, 400, 400, 413]);
  });

  test("draws an epic's graph, with each story's state, cost and PR", async () => {
    const repo = world.repo();
    await gitea.host(world, repo);
    world.script((turn) => (turn.role !== "coder" && storyOf(turn) === "c" ? findings({}) : building()(turn)));
    const { folder } = writeEpic(
      world,
      { a: [], b: ["a"], c: ["a"], d: ["b", "c"] },
      { "README.md": `# Shapes ${MARKUP}\n` },
    );
    await world.run(folder, repo, [...ONE_REVIEWER, "--max-rounds", "1"]);
    const { page, problems } = await openPage(browser, ui.url);
    await page.getByRole("region", { name: "Epics" }).getByRole("link", { name: "Shapes <img" }).click();
    const boxes = page.locator("svg article");
    await boxes.first().waitFor();
    expect(await boxes.allInnerTexts()).toEqual([
      expect.stringMatching(/Add a\s+delivered\s+\$0\.0\d+\s*PR #1/),
      expect.stringMatching(/Add b\s+delivered\s+\$0\.0\d+\s*PR #2/),
      expect.stringMatching(/Add c\s+stopped/),
      expect.stringMatching(/Add d\s+held/),
    ]);
    expect([await page.locator("svg path").count(), await overflows(page), problems]).toEqual([4, false, []]);
    await boxes.getByRole("link", { name: "Add c" }).click();
    await page.getByRole("button", { name: "Resume" }).waitFor();
  });

  test("lists, adds and forgets lessons as text, and shows how PRs have ended", async () => {
    const repo = world.repo({ "src/a.js": "" });
    const hosted = await gitea.host(world, repo);
    await storeLessons(world, repo, [learned(`Use cents. ${MARKUP}`, { paths: ["src/**"] })]);
    world.script(building());
    expect((await world.run(world.story(), repo, [...ONE_REVIEWER, "--test-command", "true"])).exitCode).toBe(0);
    await gitea.merge(hosted, 1, { Do: "merge" });
    await world.cli(["lessons", "learn", "1", "--repo", repo]);
    const { page, problems } = await openPage(browser, ui.url, { viewport: { width: 390, height: 800 } });
    await tab(page, "Lessons");
    await page.getByLabel("Repository").selectOption(repo);
    await page.getByText(`Use cents. ${MARKUP}`).waitFor();
    await page.getByLabel("A lesson of your own").fill("Round half up.");
    await page.getByLabel("The paths").fill("../other");
    await page.getByRole("button", { name: "Add" }).click();
    await page.getByRole("alert").getByText("not inside the repository").waitFor();
    await page.getByLabel("The paths").fill("src/*.{js,ts}, README.md");
    await page.getByRole("button", { name: "Add" }).click();
    await page.getByText("added by you").waitFor();
    page.once("dialog", (dialog) => dialog.accept());
    const first = page.getByRole("article").filter({ hasText: "Use cents." });
    await first.getByRole("button", { name: "Forget" }).click();
    await first.waitFor({ state: "detached" });
    expect([(await world.json(["lessons", "--repo", repo])).json, await overflows(page)]).toMatchObject([
      [{ text: "Round half up.", paths: ["src/*.{js,ts}", "README.md"] }],
      false,
    ]);

    await tab(page, "Stats");
    const row = page.getByRole("region", { name: hosted.name }).getByRole("row", { name: "in all" });
    expect(await row.innerText()).toMatch(/^in all\s+1\s+1\s+0\s+1\.0\s+\$0\.0\d+\s+0\.0$/);
    expect([await overflows(page), problems]).toEqual([false, []]);
  });
});
