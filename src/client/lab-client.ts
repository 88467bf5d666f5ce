import type { Environment } from "../lib/environment.js";
import { getErrorMessage, InputError } from "../lib/errors.js";
import { listSecrets } from "../lib/secrets.js";
import { claim } from "../trackers/lab/claim.js";
import { fileIssue, type NewIssue } from "../trackers/lab/file-issue.js";
import type { LabQueue } from "../trackers/lab/labeled-repo.js";
import { openLabQueue, parseQueueName } from "../trackers/lab/open.js";
import { findNextIssue } from "../trackers/lab/queue.js";
import {
  buildAgentLabel,
  findBranchAgent,
  LOOP_LABELS,
  makeLabBranchName,
  parseAgentName,
  toLabelKey,
} from "../trackers/lab/rules/labels.js";
import type { Post } from "../trackers/lab/rules/posts.js";
import { findClaimRefusal } from "../trackers/lab/rules/receipts.js";
import { listClaimants, type Thread } from "../trackers/lab/rules/thread.js";
import { type LabDetails, type LabReport, toLabDetails, toLabReport } from "../trackers/lab/rules/view.js";
import { type PostResult, postComment } from "../trackers/lab/say.js";

export interface LabOptions {
  /** `OWNER/NAME`, on the server that GITEA_URL names. */
  repo: string;
  agent?: string | undefined;
  env?: Environment | undefined;
  /** Called with a message about each issue that was repaired or skipped. */
  notify?: ((message: string) => void) | undefined;
}

export interface LabPushOptions {
  /** A checkout of the repository, whose HEAD is pushed. */
  checkout: string;
  /** Another name of the form `<agent>/<issue>-<slug>`. */
  branch?: string | undefined;
  receipt?: number | undefined;
}

/** The lab loop's commands. They need no Temporal, because all their state is in the Gitea repository. */
export class LabClient {
  private readonly env: Environment;

  constructor(private readonly options: LabOptions) {
    this.env = options.env ?? process.env;
  }

  /** Creates the loop's labels, and one for each of these agents, where they are missing. */
  init(agents: readonly string[] = []): Promise<{ created: string[]; agents: string[] }> {
    return this.withQueue(async (queue) => {
      const given = this.options.agent === undefined ? agents : [...agents, this.options.agent];
      const names = [...new Set(given.map(parseAgentName))];
      await queue.repo.requireWriter();
      const present = new Set((await queue.repo.read()).labels.map(({ name }) => toLabelKey(name)));
      const missing = [...LOOP_LABELS, ...names.map(buildAgentLabel)].filter(
        ({ name }) => !present.has(toLabelKey(name)),
      );
      for (const label of missing) await queue.repo.createLabel(label);
      return { created: missing.map(({ name }) => name), agents: await queue.listAgents() };
    });
  }

  next(): Promise<LabDetails | null> {
    return this.withQueue(async (queue) => {
      const thread = await findNextIssue(queue, this.agent);
      return thread ? readDetails(queue, thread) : null;
    });
  }

  show(number: number): Promise<LabDetails> {
    return this.withQueue(async (queue) => readDetails(queue, await queue.readRepaired(number)));
  }

  /**
   * Claims an issue, or throws a `NotYoursError` if another host wins. With `recoverAfter`, it takes over a claim that
   * has been silent for that many minutes.
   */
  claim(number: number, options: { recoverAfter?: number | undefined } = {}): Promise<LabDetails> {
    return this.withQueue(async (queue) =>
      readDetails(queue, (await claim(queue, number, this.agent, options)).thread),
    );
  }

  /** Posts a comment of any form. With a `receipt`, it is refused unless that claim is still held. */
  post(
    number: number,
    post: Post,
    { receipt }: { receipt?: number | undefined } = {},
  ): Promise<LabReport & Pick<PostResult, "outcome">> {
    return this.withQueue(async (queue) => {
      const speaker = { agent: post.verb === "requeue" ? null : this.agent, receipt, secrets: listSecrets(this.env) };
      const { thread, outcome } = await postComment(queue, number, post, speaker);
      return { ...toLabReport(thread), outcome };
    });
  }

  /** Opens an issue. Its owner is this agent, unless another is named. */
  file(issue: Omit<NewIssue, "owner"> & { owner?: string | undefined }): Promise<LabReport & { created: boolean }> {
    return this.withQueue(async (queue) => {
      const owner = issue.owner ?? this.options.agent;
      if (!owner) throw new InputError("A new issue needs an owner. Give --to NAME.");
      const filed = await fileIssue(queue, { ...issue, owner }, listSecrets(this.env));
      return { ...toLabReport(await queue.read(filed.issue.number)), created: filed.created };
    });
  }

  push(number: number, options: LabPushOptions): Promise<{ number: number; branch: string; commit: string }> {
    return this.withQueue(async (queue) => {
      const agent = (await queue.requireAgent(this.agent)).toLowerCase();
      const thread = await queue.readRepaired(number);
      const refusal = findClaimRefusal(thread, agent, options.receipt);
      if (refusal) throw refusal;
      // The title may have changed since the first push.
      const usual = makeLabBranchName(agent, thread);
      const pushed = (await queue.repo.listBranches(agent, number)).map(({ name }) => name);
      const branch = options.branch ?? (pushed.includes(usual) ? usual : (pushed[0] ?? usual));
      if (findBranchAgent(branch, number) !== agent || /[^\w./-]/.test(branch))
        throw new InputError(
          `A branch of ${agent} for #${number} is named ${agent}/${number}-<slug>, and "${branch}" is not.`,
        );
      const { pushHead } = await import("../trackers/lab/push.js");
      const commit = await pushHead(queue.repo.ref, options.checkout, branch, this.env).catch((error: unknown) => {
        throw error instanceof InputError ? error : new InputError(`The push failed: ${getErrorMessage(error)}`);
      });
      return { number, branch, commit };
    });
  }

  private get agent(): string {
    if (this.options.agent) return this.options.agent;
    throw new InputError("Say which agent this is, with --agent NAME or LAB_AGENT.");
  }

  private async withQueue<T>(work: (queue: LabQueue) => Promise<T>): Promise<T> {
    const { repo, notify } = this.options;
    const queue = openLabQueue(parseQueueName(repo, this.env), this.env, { notify });
    return queue.repo.explaining(() => work(queue));
  }
}

async function readDetails({ repo }: LabQueue, thread: Thread): Promise<LabDetails> {
  const branches = await Promise.all(listClaimants(thread).map((agent) => repo.listBranches(agent, thread.number)));
  return toLabDetails(thread, branches.flat());
}
