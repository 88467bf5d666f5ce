// The page does what the person meant: their numbers, their text and their clicks.
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { openPage, startBrowser, startUi } from "../../support/browser.js";
import { FAULTS } from "../../support/faults.js";
import { eventually } from "../../support/http.js";
import { createWorld } from "../../support/in-process/world.js";
import { hold, ONE_REVIEWER, stepsIn, untilState } from "../../support/operator.js";
import { signalAll } from "../../support/processes.js";
import { lacks } from "../../support/programs.js";
import { approving, coderDone, findings, handoff } from "../../support/script.js";
import { STORY } from "../../support/world.js";

const PHONE = { viewport: { width: 360, height: 700 } };
const objecting = ({ role, round }) =>
  role === "coder" ? `touch file-${round}\n${coderDone()}` : findings(round > 1 ? { finding_id: "f-001" } : {});

describe.skipIf(lacks("bwrap", "temporal", "chromium"))("on the page", () => {
  let world;
  let ui;
  let browser;
  beforeEach(async () => {
    world = await createWorld();
    [ui, browser] = await Promise.all([startUi(world), startBrowser(world)]);
  });
  afterEach(async () => {
    await Promise.all([browser?.close(), ui?.close()]);
    await world?.close();
  });

  const pageOf = ({ task_id, run_id }) => `${ui.url}#runs/${task_id}/${run_id}`;
  const press = (page, name) => page.getByRole("button", { name }).click();
  const orders = ({ run_dir }) => stepsIn(run_dir).filter(({ kind }) => kind === "order");
  async function stoppedRun(title = "Add a greeting", flags = ["--max-rounds", "1"]) {
    world.script(objecting);
    const story = world.story(STORY.replace("Add a greeting", title));
    return (await world.run(story, world.repo(), [...ONE_REVIEWER, ...flags])).json;
  }

  test("a ceiling is the number that was typed, and the totals fit a phone", async () => {
    world.model.usage = { input: 200_000, cached: 0, output: 0 };
    const run = await stoppedRun("Spend", ["--reviewer", "correctness,architecture", "--max-cost-usd", "1.2"]);
    const { page, problems } = await openPage(browser, `${pageOf(run)}/cost`, PHONE);
    const field = page.getByLabel("New ceiling");
    await field.fill("0.5");
    await press(page, "Resume");
    expect(await page.getByRole("alert").innerText()).toMatch(
      /^The new ceiling must be a number above the \$\d\.\d\d [^-]*$/,
    );
    const total = await page.getByRole("cell").last().boundingBox();
    expect(total.x + total.width).toBeLessThanOrEqual(PHONE.viewport.width);

    await field.fill("");
    await field.pressSequentially("9.5");
    for (const key of ["Backspace", "8"]) await field.press(key);
    await page.reload();
    await press(page, "Resume");
    expect((await eventually(() => orders(run)[0])).terms.maxCostUsd).toBe(9.8);

    await page.getByRole("link", { name: "Spend" }).click();
    const byModel = page.getByRole("region", { name: "By model" });
    expect(await byModel.innerText()).toMatch(/claude-sonnet-5-5\s+\$\d\.\d\d/);
    expect(await page.getByRole("region", { name: "By story" }).innerText()).toMatch(/Spend\s+\$\d/);
    expect([await page.evaluate(() => document.documentElement.scrollWidth), problems]).toEqual([360, []]);
  });

  test("of two answers to one question, the second is refused and its text kept", async () => {
    world.useFullStack();
    await ui.close();
    ui = await startUi(world);
    const run = await stoppedRun();
    const tabs = await Promise.all([1, 2].map(async () => (await openPage(browser, ui.url)).page));
    for (const [index, page] of tabs.entries()) await page.getByLabel("Your answer").fill(`Answer ${index}.`);
    const { release } = hold(world, objecting);
    // Both are sent before the worker takes either.
    const worker = [world.service().worker.pid];
    signalAll(worker, "SIGSTOP");
    for (const page of tabs) await press(page, "Resume");
    await tabs[0].waitForTimeout(1500);
    signalAll(worker, "SIGCONT");

    const { text } = await eventually(() => orders(run)[0]);
    const loser = text === "Answer 0." ? 1 : 0;
    const unsent = tabs[loser].getByRole("region", { name: "Not sent" });
    expect(await unsent.getByRole("alert").innerText()).toMatch(
      /Another answer, resume, reached the run first|moved on/,
    );
    expect(await unsent.getByRole("textbox").inputValue()).toBe(`Answer ${loser}.`);
    await tabs[1 - loser].getByText("Resumed: Add a greeting").waitFor();
    await press(unsent, "Discard");
    await unsent.waitFor({ state: "detached" });
    release();
  });

  test("a draft outlasts the filter, another page, a reload, Redevelop and a stop", async () => {
    const run = await stoppedRun();
    const { page } = await openPage(browser, ui.url);
    page.on("dialog", (dialog) => dialog.accept());
    const box = page.locator("textarea");
    await box.fill("Use tabs.");
    for (const filter of ["nothing fits", ""]) await page.getByRole("searchbox").fill(filter);
    await page.goto(`${pageOf(run)}/diff`);
    await page.reload();
    expect(await box.inputValue()).toBe("Use tabs.");

    const { release, reached } = hold(world, objecting);
    await press(page, "Redevelop");
    await page.getByRole("link", { name: /^run [0-9a-f]{8}$/ }).click();
    await reached();
    expect(await page.getByLabel("Guidance").inputValue()).toBe("Use tabs.");
    release();
    expect(await page.getByLabel("Your answer").inputValue()).toBe("Use tabs.");
  });

  test("a new card moves no other, an unapproved delivery asks first, and ages go on", async () => {
    const first = await stoppedRun("The first");
    const { page } = await openPage(browser, "about:blank");
    await page.clock.install();
    await page.goto(ui.url);
    const deliver = page.getByRole("article").filter({ hasText: "The first" }).getByRole("button", { name: "Deliver" });
    const place = await deliver.boundingBox();
    world.script(() => "sleep 600");
    const second = (await world.run(world.story(), world.repo(), [...ONE_REVIEWER, "--detach"])).json;
    await world.cli(["cancel", second.run_id]);
    await page.getByRole("article").getByText("cancelled", { exact: true }).waitFor();
    expect(await deliver.boundingBox()).toEqual(place);

    const asked = [];
    page.on("dialog", (dialog) => asked.push(dialog.message()) && dialog.dismiss());
    await deliver.click();
    expect(asked).toEqual([expect.stringMatching(/^The first\s+This work has not been approved/)]);
    await page.clock.fastForward("50:00");
    await page
      .getByText(/^5\dm ago$/)
      .first()
      .waitFor();
    expect(stepsIn(first.run_dir).map(({ kind }) => kind)).not.toContain("decision");
  });

  test("a usage limit's wait is shown as work, and a brief is approved", async () => {
    world.script(({ role }) =>
      role === "coder"
        ? FAULTS.codex.limit(Date.now() + 3600_000)
        : handoff("- **D1. Language.** English. Basis: the README."),
    );
    const flags = [...ONE_REVIEWER, "--coder", "codex"];
    const limited = (await world.run(world.story(), world.repo(), [...flags, "--detach"])).json;
    await untilState(limited.run_dir, ({ stage }) => stage.includes("waits"));
    const story = world.story(`---\nprd: docs/prd.md\ndevelop_brief_review: true\n---\n${STORY}`);
    const held = (await world.run(story, world.repo(), ONE_REVIEWER)).json;

    const { page, problems } = await openPage(browser, ui.url);
    expect(await page.getByRole("region", { name: "Running" }).innerText()).toContain("waits for a usage limit until");
    await page.getByText("D1. Language.").waitFor();
    expect(await page.getByRole("article").innerText()).toContain("brief to approve");
    world.script(approving());
    await press(page, "Resume");
    await untilState(held.run_dir, ({ phase }) => phase === "delivered");
    expect([world.model.turns[0].prompt, problems]).toEqual([expect.stringContaining("D1. Language."), []]);
  });

  test("another host's run is shown, and answered", async () => {
    // The shared server has other tests' runs too.
    world.useFullStack();
    const run = await stoppedRun();
    const env = { TEMPORAL_ADDRESS: `127.0.0.1:${world.service().port}`, STORY_DEVELOP_HOME: world.folder("state") };
    const elsewhere = await startUi({ cli: (args) => world.cli(args, { env }) });
    const { page } = await openPage(browser, elsewhere.url);
    await page.getByRole("link", { name: "Add a greeting" }).click();
    await page.getByText("Its record is on the host").waitFor();
    await page.getByLabel("Your answer").fill("From afar.");
    await press(page, "Resume");
    expect((await eventually(() => orders(run)[0])).text).toBe("From afar.");
    await elsewhere.close();
  });
});
