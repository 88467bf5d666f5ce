import pRetry from "p-retry";
import { type Forge, getHttpStatus, type NewPullRequest, type PullRequest } from "../forges/forge.js";
import { getErrorMessage } from "../lib/errors.js";
import { mergeBodies } from "./rules/text.js";

interface WantedPullRequest extends NewPullRequest {
  labels: readonly string[];
  /** The operator's login. */
  notify: string | null;
  /** Bots to ask for a review. */
  bots?: readonly string[];
}

interface EnsuredPullRequest {
  pr: PullRequest;
  adopted: boolean;
  /** Steps that failed after the PR was opened, such as adding its labels. */
  notices: string[];
}

/** Opens a PR for the branch unless it has one. Each attempt searches first, in case an earlier response was lost. */
export async function ensurePullRequest(
  forge: Forge,
  { labels, notify, bots = [], ...wanted }: WantedPullRequest,
): Promise<EnsuredPullRequest> {
  const notices: string[] = [];
  const { pr, adopted } = await pRetry(
    async () => {
      const existing = await forge.findPullRequest(wanted.head, wanted.base);
      if (existing && existing.state !== "closed") return { pr: existing, adopted: true };
      return { pr: await forge.createPullRequest(wanted), adopted: false };
    },
    // Gitea answers 404 for a moment after a push; 409 and 422 can mean that the PR now exists.
    { retries: 5, minTimeout: 250, shouldRetry: (error) => ![401, 403, 429].includes(getHttpStatus(error) ?? 0) },
  );
  async function attempt(what: string, action: () => Promise<void>): Promise<void> {
    await action().catch((error: unknown) =>
      notices.push(`The PR is open, but ${what} failed: ${getErrorMessage(error)}`),
    );
  }
  // The body must show this delivery's verdict, even if the PR was opened earlier or by someone else.
  const body = adopted ? mergeBodies(pr.body, wanted.body) : pr.body;
  if (body !== pr.body) await attempt("updating its text", () => forge.setBody(pr.number, body));
  if (labels.length > 0) await attempt("adding its labels", () => forge.addLabels(pr.number, labels));
  if (notify) {
    const login = notify.replace(/^@/, "");
    // An author cannot be asked to review their own PR.
    if (login.toLowerCase() === pr.author.toLowerCase()) {
      await attempt(`assigning ${login}`, () => forge.assign(pr.number, login));
    } else {
      await attempt(`asking ${login} to review`, () => forge.requestReview(pr.number, login));
    }
  }
  for (const bot of bots) await attempt(`asking ${bot} to review`, () => forge.requestReview(pr.number, bot));
  return { pr, adopted, notices };
}
