import { CODER } from "../../engines/rules/agents.js";
import { changedFiles } from "../../git/diff.js";
import { masked } from "../../git/secret-scanner.js";
import type { Environment } from "../../lib/environment.js";
import { InputError, messageOf, UnreachableError } from "../../lib/errors.js";
import { secretsIn } from "../../lib/secrets.js";
import { inertLine } from "../../pull-requests/rules/inert.js";
import type { Host, Workplace } from "../../run/context.js";
import { startOf } from "../../run/rules/plan.js";
import { currentStop, headAt, lastTurnBefore, phaseOf, type RunRecord } from "../../run/rules/record.js";
import { allowlistOf } from "../../run/sandbox-jobs.js";
import { TaskDir } from "../../run/store/task-dir.js";
import { deferralsOf } from "../rules/deferrals.js";
import type { Mirror } from "../rules/sync-state.js";
import { fileIssue } from "./file-issue.js";
import type { LabBoard } from "./labeled-repo.js";
import { pushLabRun } from "./push-run.js";
import { isLabTurn } from "./rules/assignment.js";
import { readOutcome } from "./rules/outcome.js";
import type { Post } from "./rules/posts.js";
import { postsForRefusal, postsForRun, quoted, type Telling } from "./rules/report.js";
import { NotYoursError, type Thread } from "./rules/thread.js";
import { type Speaker, say } from "./say.js";

interface Scene {
  board: LabBoard;
  thread: Thread;
  mirror: Mirror;
  host: Host;
  env: Environment;
}

const MAX_DEFERRALS = 20;

/** Reports a run's stop, or why there is no run, and so gives the claim up. It is safe to repeat. */
export async function tell(
  scene: Scene,
  claim: Pick<Speaker, "agent" | "receipt">,
  about: RunRecord | string,
): Promise<void> {
  const { board, thread, env } = scene;
  const [secrets, advice] = [secretsIn(env), board.advice(thread)];
  const posts = typeof about === "string" ? postsForRefusal(about, advice) : await prepare(scene, about, advice);
  const reach = typeof about === "string" ? { open: false, allow: [] } : allowlistOf(about.plan);
  const speak = async (post: Post) => {
    const fields = await Promise.all(
      Object.entries(post).map(async ([key, value]) => [
        key,
        typeof value === "string" ? await masked(value, secrets) : value,
      ]),
    );
    await say(board, thread.number, Object.fromEntries(fields), { ...claim, secrets, vetted: true, reach });
  };
  try {
    for (const post of posts) await speak(post);
  } catch (error) {
    if (error instanceof NotYoursError) return;
    if (!(error instanceof InputError) || error instanceof UnreachableError) throw error;
    // Such as a handoff to an agent whose label has gone since. Trying again would hold the claim for ever.
    const where =
      typeof about === "string" ? "" : ` The agent's host has it: \`story-develop dump ${about.plan.runId}\`.`;
    await speak({
      verb: "block",
      text: `The outcome cannot be posted.${where}\n\n${quoted(messageOf(error), 2000)}`,
      action: `put that right, then ${advice}.`,
    });
  }
}

/** Whoever comes next needs the commits, and the findings that are issues of their own. */
async function prepare(scene: Scene, run: RunRecord, advice: string): Promise<Post[]> {
  const { board, thread, mirror, host, env } = scene;
  const { plan } = run;
  const place = await host.workplaceAt(new TaskDir(mirror.taskDir).run(plan.runId), plan, env);
  const isDelivered = phaseOf(run) === "delivered";
  const stop = currentStop(run);
  const unpushed =
    isDelivered || stop?.pushed
      ? undefined
      : stop?.deliveryError
        ? "see above"
        : await pushLabRun(place, run).then(() => undefined, messageOf);
  for (const deferral of isDelivered ? deferralsOf(run).slice(0, MAX_DEFERRALS) : []) {
    // The title is the finding's first words, and may end in part of a credential.
    const text = await masked(deferral.description, place.secrets);
    const title =
      text === deferral.description ? inertLine(deferral.title, 60) : `Deferred finding ${deferral.finding}`;
    // With no gate, an agent could give itself work that nobody has asked for.
    const issue = { title, text, owner: plan.lab?.agent ?? "", from: thread.number, humanGate: true };
    const { labels } = await board.repo.read();
    await fileIssue(
      board,
      { ...issue, kind: labels.some(({ name }) => name === "kind:build") ? "build" : undefined },
      place.secrets,
    );
  }
  return postsForRun(run, { ...(await turnOf(place, run)), unpushed, advice });
}

async function turnOf({ dir, repo, plan }: Workplace, run: RunRecord): Promise<Pick<Telling, "forms" | "files">> {
  if (!plan.lab || !isLabTurn(plan) || dir.pruned) return { forms: [], files: [] };
  const written = await dir.readHandoff(lastTurnBefore(run, CODER), CODER);
  const changed = await changedFiles(repo.git, startOf(plan), headAt(run));
  return { forms: readOutcome(written ?? "", plan.lab).forms, files: changed.map(({ path }) => path) };
}
