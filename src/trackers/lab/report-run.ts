import { CODER } from "../../engines/rules/agents.js";
import { listChangedFiles } from "../../git/diff.js";
import { maskSecrets } from "../../git/secret-scanner.js";
import type { Environment } from "../../lib/environment.js";
import { getErrorMessage, isLastingInputError } from "../../lib/errors.js";
import { listSecrets } from "../../lib/secrets.js";
import { escapeLine } from "../../pull-requests/rules/inert.js";
import type { Host, RunContext } from "../../run/context.js";
import { findAssignment } from "../../run/rules/kinds/lab.js";
import { getStartCommit } from "../../run/rules/plan.js";
import { findCurrentStop, findLastTurnRound, getHead, getPhase, type RunRecord } from "../../run/rules/record.js";
import { buildAllowlist } from "../../run/sandbox-jobs.js";
import { TaskDir } from "../../run/store/task-dir.js";
import { listDeferrals } from "../rules/deferrals.js";
import type { SyncState } from "../rules/sync-state.js";
import { fileIssue } from "./file-issue.js";
import type { LabQueue } from "./labeled-repo.js";
import { pushLabRun } from "./push-run.js";
import { isSingleTurn } from "./rules/assignment.js";
import { readOutcome } from "./rules/outcome.js";
import type { Post } from "./rules/posts.js";
import { buildRefusalPosts, buildRunPosts, quoteAgentText, type RunReportInput } from "./rules/report.js";
import { NotYoursError, type Thread } from "./rules/thread.js";
import { type Poster, postComment } from "./say.js";

interface ReportContext {
  queue: LabQueue;
  thread: Thread;
  syncState: SyncState;
  host: Host;
  env: Environment;
}

const MAX_DEFERRALS = 20;

/** Reports a run's stop, or the reason why there is no run, which releases the claim. It is safe to repeat. */
export async function reportRunOnIssue(
  reporting: ReportContext,
  claim: Pick<Poster, "agent" | "receipt">,
  about: RunRecord | string,
): Promise<void> {
  const { queue, thread, env } = reporting;
  const secrets = listSecrets(env);
  const advice = queue.getRequeueAdvice(thread);
  const posts = typeof about === "string" ? buildRefusalPosts(about, advice) : await prepare(reporting, about, advice);
  const reach = typeof about === "string" ? { open: false, allow: [] } : buildAllowlist(about.plan);
  const publish = async (post: Post) => {
    const fields = await Promise.all(
      Object.entries(post).map(async ([key, value]) => [
        key,
        typeof value === "string" ? await maskSecrets(value, secrets) : value,
      ]),
    );
    await postComment(queue, thread.number, Object.fromEntries(fields), { ...claim, secrets, vetted: true, reach });
  };
  try {
    for (const post of posts) await publish(post);
  } catch (error) {
    if (error instanceof NotYoursError) return;
    if (!isLastingInputError(error)) throw error;
    // For example, a handoff names an agent whose label has been deleted. Retrying would hold the claim for ever.
    const where =
      typeof about === "string" ? "" : ` The agent's host has it: \`story-develop dump ${about.plan.runId}\`.`;
    await publish({
      verb: "block",
      text: `The outcome cannot be posted.${where}\n\n${quoteAgentText(getErrorMessage(error), 2000)}`,
      action: `put that right, then ${advice}.`,
    });
  }
}

/** Pushes the run's commits and files its deferred findings, which the next agent needs. Returns the posts to make. */
async function prepare(reporting: ReportContext, run: RunRecord, advice: string): Promise<Post[]> {
  const { queue, thread, syncState, host, env } = reporting;
  const { plan } = run;
  const context = await host.createRunContext(new TaskDir(syncState.taskDir).run(plan.runId), plan, env);
  const isDelivered = getPhase(run) === "delivered";
  const stop = findCurrentStop(run);
  let unpushed: string | undefined;
  if (!isDelivered && !stop?.pushed) {
    unpushed = stop?.deliveryError
      ? "see above"
      : await pushLabRun(context, run).then(() => undefined, getErrorMessage);
  }
  for (const deferral of isDelivered ? listDeferrals(run).slice(0, MAX_DEFERRALS) : []) {
    // The title is the start of the finding, and could end in part of a credential, which masking would not find.
    const text = await maskSecrets(deferral.description, context.secrets);
    const title =
      text === deferral.description ? escapeLine(deferral.title, 60) : `Deferred finding ${deferral.finding}`;
    // Without the human gate, an agent could give itself work that nobody has asked for.
    const issue = { title, text, owner: findAssignment(plan)?.agent ?? "", from: thread.number, humanGate: true };
    const { labels } = await queue.repo.read();
    await fileIssue(
      queue,
      { ...issue, kind: labels.some(({ name }) => name === "kind:build") ? "build" : undefined },
      context.secrets,
    );
  }
  return buildRunPosts(run, { ...(await readTurn(context, run)), unpushed, advice });
}

async function readTurn(
  { dir, repo, plan }: RunContext,
  run: RunRecord,
): Promise<Pick<RunReportInput, "forms" | "files">> {
  const assignment = findAssignment(plan);
  if (!assignment || !isSingleTurn(assignment) || dir.pruned) return { forms: [], files: [] };
  const written = await dir.readHandoff(findLastTurnRound(run, CODER), CODER);
  const changed = await listChangedFiles(repo.git, getStartCommit(plan), getHead(run));
  return { forms: readOutcome(written ?? "", assignment).forms, files: changed.map(({ path }) => path) };
}
