import { type Comment, type Discussion, isOurs, MARKER } from "../../forges/rules/discussion.js";
import { clip } from "../../lib/text.js";
import { formatSerial } from "../../run/rules/ledger.js";
import type { OpenThread } from "./job.js";

/** Any further threads are left for the next run. */
const MAX_THREADS = 100;
const MAX_COMMENT = 6000;
const MAX_THREAD = 12_000;

export const getCommentKey = ({ kind, id }: Pick<Comment, "kind" | "id">): string => `${kind}:${id}`;

/** Reads a field from the marker on the first line of one of our comments. */
export function readMarkerField(comment: Comment, field: string): string | undefined {
  return isOurs(comment) ? new RegExp(`^[^\\n]* ${field}=(\\S+) `).exec(comment.body.trimStart())?.[1] : undefined;
}

export function buildMarker(fields: Record<string, string>): string {
  const pairs = Object.entries(fields).map(([key, value]) => `${key}=${value}`);
  return `${MARKER}${pairs.join(" ")} -->`;
}

/** The comments that story-develop wrote. Anyone can type our marker, so the author must be trusted or be ourselves. */
export function listOwnComments({ comments, trusted, selves }: Discussion): Comment[] {
  return comments.filter(
    (comment) => isOurs(comment) && (trusted.has(comment.author) || selves.includes(comment.author)),
  );
}

export function findAnsweredKeys(discussion: Discussion): Set<string> {
  return new Set(
    listOwnComments(discussion).flatMap((comment) => readMarkerField(comment, "answers")?.split(",") ?? []),
  );
}

/** The threads that still need a reply. Comments by untrusted authors are left out. */
export function findOpenThreads(discussion: Discussion): OpenThread[] {
  const answered = findAnsweredKeys(discussion);
  const own = new Set(listOwnComments(discussion));
  const threads = new Map<string, Comment[]>();
  for (const comment of discussion.comments) {
    if (own.has(comment) || discussion.trusted.has(comment.author))
      threads.set(comment.thread, [...(threads.get(comment.thread) ?? []), comment]);
  }
  const needsReply = (comment: Comment) =>
    !own.has(comment) &&
    !comment.settled &&
    !comment.approves &&
    !answered.has(getCommentKey(comment)) &&
    !isApproval(comment.body);
  return [...threads.values()]
    .filter((thread) => thread.some(needsReply))
    .slice(0, MAX_THREADS)
    .map((thread, index) => {
      const { author, url, location, thread: name } = thread.find(needsReply) as Comment;
      const lines = thread.map((comment) => {
        const who = own.has(comment) ? "story-develop" : comment.author;
        return `${who}${needsReply(comment) ? "" : " (earlier)"}: ${clip(comment.body.replace(/^<!--.*-->/, "").trim(), MAX_COMMENT)}`;
      });
      return {
        id: makeClaimId(index),
        keys: thread.filter(needsReply).map(getCommentKey),
        thread: name,
        author,
        url,
        path: location?.path ?? null,
        line: location?.line ?? null,
        text: lines.join("\n\n").slice(-MAX_THREAD),
      };
    });
}

const PRAISE =
  /^(?:lgtm|sgtm|approved?|approving|good|great|nice|fine|perfect|excellent|awesome|thanks?|thx|ty|ship|shipit|ok|okay|1|thumbsup|tada|rocket|ready|love)$/;
const FILLER =
  /^(?:looks?|looking|to|me|it|its|this|that|all|is|s|now|you|i|we|very|really|so|much|a|lot|work|job|well|done|overall|and|from|my|side|go|merge|stuff)$/;

/** Whether a comment asks for nothing, because it has no words or only praise and thanks. */
export function isApproval(body: string): boolean {
  const words =
    body
      .toLowerCase()
      .replace(/@[\w-]+/g, "")
      .match(/[\p{L}\p{N}]+/gu) ?? [];
  if (body.includes("?")) return false;
  const praises = words.some((word) => PRAISE.test(word)) || /\bwell done\b/i.test(body);
  return words.length === 0 || (praises && words.every((word) => PRAISE.test(word) || FILLER.test(word)));
}

/** Whether a trusted reviewer approves and none requests changes. Only each reviewer's latest review counts. */
export function isApproved({ comments, trusted }: Discussion): boolean {
  const verdicts = comments.filter(
    ({ author, approves, requestsChanges }) => trusted.has(author) && (approves || requestsChanges),
  );
  const latest = [...new Map(verdicts.map((review) => [review.author, review])).values()].filter(
    ({ settled }) => !settled,
  );
  return latest.length > 0 && latest.every(({ approves }) => approves);
}

export function makeClaimId(index: number): string {
  return `external/f-${formatSerial(index + 1)}`;
}
