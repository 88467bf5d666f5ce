import type { Environment } from "../lib/environment.js";
import { InputError, messageOf } from "../lib/errors.js";
import { secretsIn } from "../lib/secrets.js";
import { claim } from "../trackers/lab/claim.js";
import { fileIssue, type NewIssue } from "../trackers/lab/file-issue.js";
import type { LabBoard } from "../trackers/lab/labeled-repo.js";
import { openBoard, queueNamed } from "../trackers/lab/open.js";
import { nextIssue } from "../trackers/lab/queue.js";
import {
  agentLabel,
  agentNamed,
  agentOfBranch,
  keyOf,
  LOOP_LABELS,
  labBranchOf,
} from "../trackers/lab/rules/labels.js";
import type { Post } from "../trackers/lab/rules/posts.js";
import { claimantsOf, type Thread } from "../trackers/lab/rules/thread.js";
import { type LabDetails, type LabReport, labDetailsOf, labReportOf } from "../trackers/lab/rules/view.js";
import { refusalWithoutClaim, type Said, say } from "../trackers/lab/say.js";

export interface LabOptions {
  /** `OWNER/NAME`, on the server that GITEA_URL names. */
  repo: string;
  agent?: string | undefined;
  env?: Environment | undefined;
  /** Told of what was mended or passed over. */
  notify?: ((message: string) => void) | undefined;
}

export interface LabPushOptions {
  /** A checkout of the repository, whose HEAD is pushed. */
  checkout: string;
  /** Another name of the form `<agent>/<issue>-<slug>`. */
  branch?: string | undefined;
  receipt?: number | undefined;
}

/** The lab loop's verbs. It needs no Temporal and keeps nothing: the Gitea repository is all the state there is. */
export class LabClient {
  private readonly env: Environment;

  constructor(private readonly options: LabOptions) {
    this.env = options.env ?? process.env;
  }

  /** Creates the loop's labels, and one for each of these agents, where they are missing. */
  init(agents: readonly string[] = []): Promise<{ created: string[]; agents: string[] }> {
    return this.on(async (board) => {
      const names = [...new Set([...agents, this.options.agent ?? []].flat().map(agentNamed))];
      await board.repo.requireWriter();
      const present = new Set((await board.repo.read()).labels.map(({ name }) => keyOf(name)));
      const missing = [...LOOP_LABELS, ...names.map(agentLabel)].filter(({ name }) => !present.has(keyOf(name)));
      for (const label of missing) await board.repo.createLabel(label);
      return { created: missing.map(({ name }) => name), agents: await board.agents() };
    });
  }

  next(): Promise<LabDetails | null> {
    return this.on(async (board) => {
      const thread = await nextIssue(board, this.agent);
      return thread ? detailsOf(board, thread) : null;
    });
  }

  show(number: number): Promise<LabDetails> {
    return this.on(async (board) => detailsOf(board, await board.settled(number)));
  }

  /** Throws a `NotYoursError` for all but the winner. With `recoverAfter`, it takes over a claim silent for that many minutes. */
  claim(number: number, options: { recoverAfter?: number | undefined } = {}): Promise<LabDetails> {
    return this.on(async (board) => detailsOf(board, (await claim(board, number, this.agent, options)).thread));
  }

  /** Every verb that writes a comment. With a `receipt`, it is refused unless that claim still stands. */
  post(
    number: number,
    post: Post,
    { receipt }: { receipt?: number | undefined } = {},
  ): Promise<LabReport & Pick<Said, "outcome">> {
    return this.on(async (board) => {
      const speaker = { agent: post.verb === "requeue" ? null : this.agent, receipt, secrets: secretsIn(this.env) };
      const { thread, outcome } = await say(board, number, post, speaker);
      return { ...labReportOf(thread), outcome };
    });
  }

  /** Its owner is this agent, unless another is named. */
  file(issue: Omit<NewIssue, "owner"> & { owner?: string | undefined }): Promise<LabReport & { created: boolean }> {
    return this.on(async (board) => {
      const owner = issue.owner ?? this.options.agent;
      if (!owner) throw new InputError("A new issue needs an owner. Give --to NAME.");
      const filed = await fileIssue(board, { ...issue, owner }, secretsIn(this.env));
      return { ...labReportOf(await board.look(filed.issue.number)), created: filed.created };
    });
  }

  push(number: number, options: LabPushOptions): Promise<{ number: number; branch: string; commit: string }> {
    return this.on(async (board) => {
      const agent = (await board.requireAgent(this.agent)).toLowerCase();
      const thread = await board.settled(number);
      const refusal = refusalWithoutClaim(thread, agent, options.receipt);
      if (refusal) throw refusal;
      // The title may have changed since the first push.
      const usual = labBranchOf(agent, thread);
      const pushed = (await board.repo.branchesOf(agent, number)).map(({ name }) => name);
      const branch = options.branch ?? (pushed.includes(usual) ? usual : (pushed[0] ?? usual));
      if (agentOfBranch(branch, number) !== agent || /[^\w./-]/.test(branch))
        throw new InputError(
          `A branch of ${agent} for #${number} is named ${agent}/${number}-<slug>, and "${branch}" is not.`,
        );
      const { pushHead } = await import("../trackers/lab/push.js");
      const commit = await pushHead(board.repo.ref, options.checkout, branch, this.env).catch((error: unknown) => {
        throw error instanceof InputError ? error : new InputError(`The push failed: ${messageOf(error)}`);
      });
      return { number, branch, commit };
    });
  }

  private get agent(): string {
    if (this.options.agent) return this.options.agent;
    throw new InputError("Say which agent this is, with --agent NAME or LAB_AGENT.");
  }

  private async on<T>(work: (board: LabBoard) => Promise<T>): Promise<T> {
    const { repo, notify } = this.options;
    const board = openBoard(queueNamed(repo, this.env), this.env, { notify });
    return board.repo.explaining(() => work(board));
  }
}

async function detailsOf({ repo }: LabBoard, thread: Thread): Promise<LabDetails> {
  const branches = await Promise.all(claimantsOf(thread).map((agent) => repo.branchesOf(agent, thread.number)));
  return labDetailsOf(thread, branches.flat());
}
