import type { Allowlist } from "../../lib/allowlist.js";
import { InputError } from "../../lib/errors.js";
import { checkCommit, checkPages, refuseSecrets } from "./evidence.js";
import type { LabQueue } from "./labeled-repo.js";
import { isFailure } from "./rules/forms.js";
import { TO_BLOCKED } from "./rules/moves.js";
import {
  buildEndlessHandoffPost,
  findLinks,
  hasEvidence,
  isEmptyReview,
  isSameComment,
  type Post,
  renderBody,
  toMove,
  validatePost,
} from "./rules/posts.js";
import { findClaimRefusal } from "./rules/receipts.js";
import {
  findRefusal,
  getOwner,
  getState,
  listClaimants,
  MAX_ATTEMPTS,
  NotYoursError,
  splitAtClaim,
  type Thread,
  tallyThread,
} from "./rules/thread.js";

export interface Poster {
  /** Null for a human's `requeue`. */
  agent: string | null;
  /** The claim that the agent must still hold. Without one, any claim in its name is enough. */
  receipt?: number | undefined;
  /** This host's credentials. */
  secrets: readonly string[];
  /** The post's commit has been searched for credentials already. */
  vetted?: boolean;
  /** The allowlist of the agent's sandbox, if it has one. */
  reach?: Allowlist;
}

export interface PostResult {
  thread: Thread;
  /** `repeated`: it had been posted already. `stopped`: there were too many handoffs, so the issue was blocked. */
  outcome: "posted" | "repeated" | "stopped";
}

/**
 * Posts one form and changes the labels. Nothing is written until every rule has been checked. It is safe to repeat.
 */
export async function postComment(queue: LabQueue, number: number, given: Post, poster: Poster): Promise<PostResult> {
  const { repo } = queue;
  let post = validatePost(given);
  const links = hasEvidence(post) ? (post.links ?? []) : [];
  await refuseSecrets([renderBody(post), ...links].join("\n"), poster.secrets);
  const agent = poster.agent && (await queue.requireAgent(poster.agent)).toLowerCase();
  if ("to" in post) post = { ...post, to: await queue.requireAgent(post.to) };
  if (post.verb === "handoff" && post.to.toLowerCase() === agent)
    throw new InputError(`A handoff names another agent, and ${agent} has the issue already.`);
  await repo.requireWriter();

  const notes: string[] = [];
  if ("commit" in post && post.commit && !poster.vetted) {
    const commit = await checkCommit(repo, post.commit, poster.secrets);
    if (commit) post = { ...post, commit };
    else notes.push(`unchecked: the commit is not in ${repo.name}`);
  }
  notes.push(...(await checkPages(repo, listLinks(post), poster.reach)));
  const body = renderBody(post, notes);

  let thread = await queue.readRepaired(number);
  const blockedBody =
    post.verb === "handoff" ? renderBody(buildEndlessHandoffPost(post, queue.getRequeueAdvice(thread))) : undefined;
  const isPosted = (text: string) =>
    splitAtClaim(thread).since.some((each) => each.trusted && isSameComment(each.body, text));
  const refusal = findPostRefusal(thread, post, agent, poster.receipt);
  if (refusal) {
    const wasOurs =
      refusal instanceof NotYoursError &&
      getState(thread) !== "claimed" &&
      (!agent || listClaimants(thread)[0] === agent);
    if (wasOurs && blockedBody && isPosted(blockedBody)) return { thread, outcome: "stopped" };
    if (wasOurs && (isEmptyReview(post) ? getState(thread) === "review" && getOwner(thread) === agent : isPosted(body)))
      return { thread, outcome: "repeated" };
    throw refusal;
  }
  if (isEmptyReview(post)) requireFinishedWork(thread);

  const { failures, handedTo } = tallyThread(thread);
  const to = "to" in post ? post.to.toLowerCase() : undefined;
  const stops = blockedBody !== undefined && handedTo.filter((each) => each === to).length >= MAX_ATTEMPTS;
  const isLastFailure = post.verb === "fail" && failures + 1 >= MAX_ATTEMPTS;
  const move = stops || isLastFailure ? TO_BLOCKED : toMove(post);
  if (move) await queue.checkMove(move);
  if (!move && isPosted(body)) return { thread, outcome: "repeated" };

  if (stops) await repo.comment(number, blockedBody);
  else if (!isEmptyReview(post)) await repo.comment(number, isLastFailure ? body.replace(/ready$/, "blocked") : body);
  for (const note of notes) if (!note.includes("(works: ")) queue.notify(note);
  if (isLastFailure) thread = await queue.blockAfterFailures(thread);
  else thread = move ? await queue.move(thread, move) : await queue.read(number);
  return { thread, outcome: stops ? "stopped" : "posted" };
}

function listLinks(post: Post): string[] {
  if (post.verb === "decision") return findLinks(post.text);
  if (!hasEvidence(post)) return [];
  return [...new Set([...(post.links ?? []), ...findLinks(`${post.result ?? ""}\n${post.text}`)])];
}

function findPostRefusal(
  thread: Thread,
  { verb }: Post,
  agent: string | null,
  receipt: number | undefined,
): Error | undefined {
  return verb === "requeue"
    ? findRefusal(thread, null, ["review", "blocked"])
    : findClaimRefusal(thread, agent ?? "", receipt);
}

function requireFinishedWork(thread: Thread): void {
  const forms = splitAtClaim(thread).since.flatMap((comment) => comment.forms);
  if (!forms.some((form) => form.tag === "DECISION" || (form.tag === "EVIDENCE" && !isFailure(form))))
    throw new InputError(
      `No decision or evidence has been posted on #${thread.number} under this claim. Give --commit, --command and --result.`,
    );
}
