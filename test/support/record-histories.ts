// `npm run record-histories`: takes stories through every branch of the workflow, and keeps their histories, a run
// directory of every kind, the config and an eval's report as fixtures. It refuses to record a released version again.

import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { digest } from "../../src/lib/digest.js";
import { configure, startDaemon } from "./daemon.js";
import { building, storyText, writeEpic } from "./epic.js";
import { catching, reviewCase } from "./evals.js";
import { FAULTS, SUBSCRIPTION } from "./faults.js";
import { FORGES, hostedRepo } from "./hosted.js";
import { eventually } from "./http.js";
import { startLab } from "./lab.js";
import { startLithos } from "./lithos.js";
import { historyOf, hold, ONE_REVIEWER, signal, temporal, untilState } from "./operator.js";
import { provision, ROOT } from "./programs.js";
import { RECORDED, RELEASED } from "./released.js";
import { approving, coderDone, findings, handoff, lgtm } from "./script.js";
import { createWorld, readJson, writeFiles } from "./world.js";

const { version } = readJson(ROOT, "package.json");
if (version in RELEASED)
  throw new Error(`${version} is released, so its fixtures are frozen. Raise the version first.`);

await Promise.all(["temporal", "bwrap", "gitea"].map(provision));
const [github, lithos, lab] = await Promise.all([FORGES.GitHub(), startLithos(), startLab()]);
const world = await createWorld({
  env: { ...SUBSCRIPTION, ...github.env, ...lab.envOf("timmy") },
  watcher: "poll_interval_seconds = 2",
});
writeFiles(world.env.STORY_DEVELOP_HOME, { host: "example\n" });
const folder = join(RECORDED, version);
rmSync(folder, { recursive: true, force: true });
mkdirSync(folder, { recursive: true });

const scrub = (text) => text.replaceAll(world.root, "/example").replaceAll(ROOT, "/story-develop/");

async function keep(name, { workflow_id }) {
  const text = JSON.stringify(await historyOf(world, workflow_id), (key, value) => {
    if (key === "data") return Buffer.from(scrub(Buffer.from(value, "base64").toString())).toString("base64");
    if (key === "stackTrace") return undefined;
    return typeof value === "string" ? scrub(value).replaceAll(`@${hostname()}`, "@example") : value;
  });
  writeFiles(folder, { [`histories/${name}.json`]: `${text}\n` });
}

async function keepFirst(kind) {
  const runs = (await world.json(["list"])).json;
  await keep(
    kind,
    runs.findLast((each) => each.kind === kind),
  );
}

/** The files that are kept. Work trees, git directories, sessions and logs are too large. */
const RECORDS = [
  /^watches\/(?:requests\/)?[^/]+\.json$/,
  /^runs\/[^/]+\/(?:current|[^/]+\.json|[^/]+\/(?:(?:steps|handoff)\/)?[^/]+\.(?:jsonl?|md))$/,
  /^(?:epics|stacks|memory|outcomes|spend|story-schedules)\/(?:[^/]+\/)?[^/]+\.jsonl?$/,
];

async function keepRecords() {
  const home = world.env.STORY_DEVELOP_HOME;
  // A branch's stack entry and outcome are named after its checkout's path, which is scrubbed.
  const runs = (await world.json(["list"])).json;
  const names = new Map(runs.map(({ repo, branch }) => [digest([repo, branch]), digest([scrub(repo), branch])]));
  const rename = (path) => path.replace(/\w+(?=\.json$)/, (name) => names.get(name) ?? name);
  for (const path of readdirSync(home, { recursive: true, encoding: "utf8" }))
    if (RECORDS.some((pattern) => pattern.test(path)) && statSync(join(home, path)).isFile())
      writeFiles(folder, { [rename(path)]: scrub(readFileSync(join(home, path), "utf8")) });
}

const run = async (args, files = {}) => (await world.run(world.story(), world.repo(files), args)).json;
const objecting = ({ role, round }) =>
  role === "coder" ? `touch file-${round}\n${coderDone()}` : findings(round > 1 ? { finding_id: "f-001" } : {});

try {
  world.script((turn) =>
    turn.role === "correctness" && turn.round === 1 ? findings({}) : approving({ coder: "echo a >> a" })(turn),
  );
  const checks = ["--check-command", "format=true", "--test-command", "true", "--parity-command", "true"];
  await keep("approved", await run(checks));

  await world.cli(["doctor", "--repo", world.repo()]);
  const listed = JSON.parse(
    await temporal(world, "workflow", "list", "--query", "WorkflowType = 'doctor'", "--output", "json"),
  );
  await keep("doctor", { workflow_id: listed[0].execution.workflowId });

  await keep("refused", await run([], { ".story-develop.yml": "develop_max_rounds: none\n" }));

  const held = hold(world, objecting);
  const steered = await run([...ONE_REVIEWER, "--max-rounds", "1", "--detach"]);
  await held.reached();
  await signal(world, steered.workflow_id, "deliver");
  await world.cli(["steer", steered.run_id, "Use tabs."]);
  await world.cli(["pause", steered.run_id]);
  held.release();
  await untilState(steered.run_dir, ({ status }) => status);
  await world.cli(["resume", steered.run_id]);
  await signal(world, steered.workflow_id, "resume", "--input", "7");
  await world.cli(["resume", steered.run_id, "--answer", "Keep it.", "--rounds", "1"]);
  await keep("waiting", steered);
  await world.cli(["redevelop", steered.run_id]);
  await world.cli(["deliver", steered.task_id]);
  await keep("redeveloped-and-delivered", steered);

  world.script((turn) => {
    if (turn.role !== "coder") return turn.nth === 1 ? FAULTS.claude.limit(Date.now() + 9000) : lgtm();
    return [FAULTS.claude.overloaded, FAULTS.claude.limit(Date.now() + 1000)][turn.nth - 1] ?? approving()(turn);
  });
  const limited = await run([...ONE_REVIEWER, "--max-pause-minutes", "0.1"]);
  await untilState(limited.run_dir, ({ phase }) => phase === "delivered");
  await keep("usage-limits", limited);

  const stuck = hold(world, approving());
  const cancelled = await run([...ONE_REVIEWER, "--detach"]);
  await stuck.reached();
  await world.cli(["cancel", cancelled.run_id]);
  await keep("cancelled", cancelled);
  await world.cli(["abandon", cancelled.run_id]);
  await keep("abandoned", cancelled);

  world.script(approving());
  const hosted = await hostedRepo(world, github);
  await keep("delivered-and-watched", (await world.run(world.story(), hosted.checkout, ONE_REVIEWER)).json);
  world.script((turn) => (turn.role === "coder" ? `touch more\n${coderDone()}` : lgtm()));
  await hosted.say(1, "maintainer", "One more thing.");
  await eventually(async () => (await hosted.conversation(1)).length === 2, "the reply");
  await keep("review", (await hosted.command("review", 1, ...ONE_REVIEWER)).json);
  hosted.push("main", { "later.txt": "The base has moved.\n" });
  await keep("merge-gate", (await hosted.command("merge-gate", 1, "--test-command", "true")).json);
  await keep("declined", (await hosted.command("merge-gate", 99)).json);
  await keepFirst("converge");
  await hosted.merge(1);
  const watcher = await eventually(
    async () => (await world.json(["watch"])).json.find(({ state }) => state === "merged"),
    "the merge",
  );
  await keep("watch", watcher);

  world.script(approving());
  const workDir = join(world.env.STORY_DEVELOP_HOME, "runs", "from-a-runner");
  writeFiles(workDir, { "task.json": JSON.stringify({ task: { id: "from-a-runner", title: "Add a greeting" } }) });
  const runner = ["--task-json", join(workDir, "task.json"), "--work-dir", workDir];
  const answer = ["--result-file", join(world.root, "result.json")];
  await keep("plugin", (await world.json(["run", ...runner, ...answer, "--repo", world.repo()])).json);

  world.script(() => handoff("No change. It is as it says."));
  await keep("brief-review", (await world.json(["brief-review", world.story(), "--repo", world.repo()])).json);

  const criteria = "# A feature\n\n## Acceptance criteria\n\n- It reads\n";
  world.script(() => handoff(`=== a.md ===\n---\ndepends_on: []\ncovers: [AC-1]\n---\n${storyText("a")}`));
  await world.cli(["split", world.story(criteria), "--repo", world.repo(), "--out", world.folder("out")]);
  await keepFirst("split");
  await world.cli(["lessons", "add", "Amounts are whole cents.", "--repo", hosted.checkout]);

  world.script(building());
  const epic = await world.run(writeEpic(world, { a: [], b: ["a"] }).folder, world.repo(), ONE_REVIEWER);
  await keep("epic", { workflow_id: `story-${epic.json.epic_id}` });

  world.script(approving());
  const yearly = ["--name", "chore", "--cron", "0 3 1 1 *", "--repo", world.repo(), ...ONE_REVIEWER];
  const chore = (await world.json(["schedule", "add", world.story(), ...yearly])).json;
  await temporal(world, "schedule", "trigger", "--schedule-id", chore.schedule_id);
  const describeChore = async () =>
    JSON.parse(await temporal(world, "schedule", "describe", "--schedule-id", chore.schedule_id, "--output", "json"));
  const firing = await eventually(async () => {
    const { recentActions, runningWorkflows } = (await describeChore()).info;
    return !runningWorkflows?.length && recentActions?.[0];
  }, "the recurring story");
  await keep("recurring", { workflow_id: firing.startWorkflowResult.workflowId });

  world.script(catching());
  const cases = reviewCase(world.folder("cases"), "too-many");
  const weekly = ["weekly", "review", "--cases-dir", cases, "-k", "1", "--every", "1w", "--now"];
  const { schedule_id } = (await world.json(["eval", "schedule", "create", ...weekly])).json;
  const { report_dir } = await eventually(async () => {
    const [{ last, running }] = (await world.json(["eval", "schedule", "list"])).json;
    return !running && last;
  }, "the scheduled eval");
  const { id: evalId } = readJson(report_dir, "report.json");
  const fired = JSON.parse(
    await temporal(world, "schedule", "describe", "--schedule-id", schedule_id, "--output", "json"),
  );
  await keep("scheduled-eval", { workflow_id: fired.info.recentActions[0].startWorkflowResult.workflowId });
  await keep("eval", { workflow_id: `story-eval-${evalId}` });
  await keep("sample", { workflow_id: `story-eval-${evalId}/too-many/buggy-0` });
  for (const path of ["eval.json", "report.json", "too-many/buggy-0.json", "too-many/known-good-0.json"])
    writeFiles(folder, { [`eval/${path}`]: scrub(readFileSync(join(report_dir, path), "utf8")) });

  // A poll is a dozen events, so these are left to Lithos's events.
  const host = join(world.home, ".config/story-develop/config.toml");
  writeFileSync(host, readFileSync(host, "utf8").replace("poll_interval_seconds = 2", "enabled = false"));
  const queue = await lab.queue();
  const projects = `[projects.demo]\nrepo = "${hosted.checkout}"\n[projects.lab]\nrepo = "${queue.clone(world)}"\nlab_agent = "timmy"`;
  configure(world, `[orchestrator]\nlithos_url = "${lithos.url}"\n${projects}`);
  world.script((turn) => (turn.role === "brief-review" ? handoff("No change. It is as it says.") : objecting(turn)));
  const id = lithos.addStory({ metadata: { prd: "prd.md", develop_brief_review: true } });
  const daemon = await startDaemon(world, [...ONE_REVIEWER, "--max-rounds", "1"]);
  lithos.call("task_complete", { task_id: (await eventually(() => lithos.gateOf(id, "Brief review"))).id });
  await daemon.logged({ event: "notified", reason: "max_rounds" });
  for (const path of [`mirrors/${id}.json`, "daemon.json"])
    writeFiles(folder, { [path]: scrub(readFileSync(join(world.env.STORY_DEVELOP_HOME, path), "utf8")) });
  lithos.call("task_cancel", { task_id: id });
  await daemon.logged({ state: "over" });
  await daemon.end();
  await keep("brief-reviewed", { workflow_id: `story-${id}` });
  await keep("mirror", { workflow_id: `story-mirror-${id}` });
  await keep("dispatch", { workflow_id: "story-dispatch-example" });

  world.script(approving());
  const number = await queue.issue(["agent:timmy", "state:ready", "kind:build"]);
  const agent = await startDaemon(world, ONE_REVIEWER);
  await eventually(async () => (await queue.labels(number)).includes("state:review"), "the lab issue's review");
  await agent.end();

  await run([...ONE_REVIEWER, "--check-command", "lint=test ! -e greeting.txt", "--max-rounds", "1"]);
  await keepFirst("librarian");
  await keepRecords();
  for (const command of ["list", "spend", "stats"])
    writeFiles(folder, { [`${command}.json`]: scrub((await world.cli([command, "--json"])).stdout) });

  const project = world.repo({ "package.json": JSON.stringify({ scripts: { test: "node --test" } }), "a.js": "" });
  await world.cli(["init", "--yes", "--repo", project]);
  writeFiles(folder, {
    "config/config.toml": scrub(readFileSync(host, "utf8")),
    "config/.story-develop.yml": readFileSync(join(project, ".story-develop.yml"), "utf8"),
    "config/resolved.json": scrub((await world.cli(["config", "--repo", project, "--json"])).stdout),
  });

  writeFileSync(host, readFileSync(host, "utf8").replace("[story_develop]", '$&\ncheckpoint_remote = "origin"'));
  const movable = (
    await world.run(world.story(), hosted.checkout, [...ONE_REVIEWER, "--test-command", "false", "--max-rounds", "1"])
  ).json;
  writeFiles(folder, {
    "checkpoint.json": scrub(
      world.git(hosted.repo.path, "show", `refs/story-develop/${movable.task_id}:checkpoint.json`),
    ),
  });
  const other = { TEMPORAL_ADDRESS: `127.0.0.1:${world.service().port}`, STORY_DEVELOP_HOME: world.folder("state") };
  writeFiles(other.STORY_DEVELOP_HOME, { host: "other\n" });
  const worker = world.cli(["worker"], { env: other });
  await eventually(
    async () =>
      (await world.cli(["resume", movable.run_id, "--host", "here", "--detach"], { env: other })).exitCode === 0,
    "the move",
  );
  await keep("move", { workflow_id: `story-move-other-${movable.task_id}` });
  await keep("moved", movable);
  worker.kill();
} finally {
  await Promise.all([world.close(), github.close(), lithos.close(), lab.close()]);
}
