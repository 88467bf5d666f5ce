// Opens a PR that adds the well-used lessons to AGENTS.md. No agent takes part, and the checkout's files are not touched.

import { isUtf8 } from "node:buffer";
import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, posix } from "node:path";
import type { Layer } from "../config/rules/layer.js";
import { resolveSettings } from "../config/rules/resolve.js";
import type { Forge } from "../forges/forge.js";
import { findBase, reachRemote } from "../forges/remote.js";
import type { Checkout } from "../git/checkout.js";
import { CommitFiles } from "../git/commit-files.js";
import { removeTree } from "../host/trees.js";
import { digest } from "../lib/digest.js";
import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import { plural } from "../lib/text.js";
import { checkPush } from "../pull-requests/check-push.js";
import { ensurePullRequest } from "../pull-requests/ensure-pull-request.js";
import { escapeInline } from "../pull-requests/rules/inert.js";
import { readCommitStyle, readProjectLayer } from "../run/base-commit.js";
import { makeBranchName } from "../run/rules/identity.js";
import { findStaleLessons } from "./cited-code.js";
import { findInInstructions, withLessons } from "./rules/instructions.js";
import { countUses, filterActive, type Lesson, type LessonReport, toLessonReport } from "./rules/lesson.js";
import type { LessonStore } from "./store.js";

export const DEFAULT_MIN_USES = 3;
/** Few enough for a person to read each one. */
const MAX_PROPOSED = 20;
const FILE = "AGENTS.md";

export interface LessonProposal {
  /** Empty if no lesson is due. */
  lessons: LessonReport[];
  branch: string | null;
  /** Null without a forge, and with nothing to propose unless an earlier proposal is still open. */
  pr_url: string | null;
  notices: string[];
}

interface Request {
  layers: readonly Layer[];
  minUses: number;
  dryRun: boolean;
}

export async function proposeLessons(
  store: LessonStore,
  checkout: Checkout,
  { layers, minUses, dryRun }: Request,
  env: Environment,
): Promise<LessonProposal> {
  const { openPr, baseBranch } = resolveSettings(layers).settings;
  const remote = await reachRemote(checkout, env, { openPr });
  const { origin, forge } = remote;
  const base = await findBase(checkout, remote, baseBranch);
  const files = await CommitFiles.of(checkout.git, base.sha);
  const { settings } = resolveSettings([...layers, await readProjectLayer(files, checkout)]);

  const isInFile = findInInstructions([(await files.text(FILE)) ?? "", (await files.text("CLAUDE.md")) ?? ""]);
  const used = filterActive(await store.read(), Date.now()).filter(
    (lesson) => countUses(lesson) >= minUses && !isInFile(lesson),
  );
  const stale = await findStaleLessons({ git: checkout.git, sha: base.sha, files }, used);
  const open = await findOpenProposals(used, forge);
  const lessons = used
    .filter((lesson) => !stale.includes(lesson) && !open.has(lesson.proposal?.number ?? 0))
    .sort((a, b) => countUses(b) - countUses(a))
    .slice(0, MAX_PROPOSED);
  const report = {
    lessons: lessons.map((lesson) => toLessonReport(lesson, Date.now())),
    branch: null,
    pr_url: null,
    notices: [],
  };
  if (lessons.length === 0) return { ...report, pr_url: [...open.values()][0] ?? null };
  const ids = lessons.map(({ id }) => id).sort();
  const branch = makeBranchName(settings.branchPrefix ?? "", "add lessons", digest(ids, 8));
  if (dryRun) return { ...report, branch };

  const { convention } = await readCommitStyle(checkout, base.sha);
  const title = `${convention === "plain" ? "Add" : "docs: add"} ${plural(lessons.length, "lesson")} from reviews to ${FILE}`;
  const commit = () => commitLessons(checkout, { sha: base.sha, files }, lessons, title);
  const mark = (number: number) =>
    store.update(() =>
      lessons.map((lesson) => ({ ...lesson, proposal: { number, base: base.branch, at: Date.now() } })),
    );
  if (!origin || !forge) {
    if (!(await checkout.resolveCommit(`refs/heads/${branch}`)))
      await checkout.git.run(["branch", "--no-track", branch, await commit()]);
    await mark(0);
    return { ...report, branch };
  }
  if (!base.branches.has(branch)) {
    await checkPush(checkout, { origin, forge }, { branch, sha: base.sha, message: title, otherwise: "--no-pr" });
    await origin.push(await commit(), branch, { lfs: false });
  }
  const { pr, notices } = await ensurePullRequest(forge, {
    head: branch,
    base: base.branch,
    title,
    body: describeProposal(lessons),
    draft: settings.prDraft,
    labels: settings.prLabels,
    notify: settings.operatorLogin,
  });
  await mark(pr.number);
  return { ...report, branch, pr_url: pr.url, notices };
}

/** The addresses of the earlier proposals that are still open, by number. */
async function findOpenProposals(lessons: readonly Lesson[], forge: Forge | undefined): Promise<Map<number, string>> {
  const open = new Map<number, string>();
  for (const number of new Set(lessons.flatMap(({ proposal }) => proposal?.number || []))) {
    const pr = await forge?.pullRequest(number);
    if (pr?.state === "open") open.set(number, pr.url);
  }
  return open;
}

async function commitLessons(
  checkout: Checkout,
  { sha, files }: { sha: string; files: CommitFiles },
  lessons: readonly Lesson[],
  message: string,
): Promise<string> {
  // AGENTS.md is often a link to CLAUDE.md.
  const link = files.entry(FILE)?.mode === "120000" ? files.entry(FILE) : undefined;
  const path = link ? posix.normalize((await checkout.git.blob(link.id)).toString()) : FILE;
  const entry = files.entry(path);
  const bytes = entry?.mode.startsWith("100") ? await checkout.git.blob(entry.id) : undefined;
  if ((entry || link) && !(bytes && isUtf8(bytes)))
    throw new InputError(`${FILE} is not a UTF-8 text file of the repository, so nothing can be added to it.`);
  const scratch = await mkdtemp(join(tmpdir(), "story-lessons-"));
  try {
    const git = checkout.git.with({ GIT_INDEX_FILE: join(scratch, "index") }, [
      "core.splitIndex=false",
      "core.sparseCheckout=false",
    ]);
    const blob = await git.line(["hash-object", "-w", "--stdin"], withLessons(bytes?.toString() ?? "", lessons));
    await git.run(["read-tree", sha]);
    await git.run(["update-index", "--add", "--cacheinfo", entry?.mode ?? "100644", blob, path]);
    const tree = await git.line(["write-tree", "--missing-ok"]);
    return await checkout.commitInto(join(await checkout.commonDir(), "objects"), { tree, parent: sha, message });
  } finally {
    await removeTree(scratch);
  }
}

function describeProposal(lessons: readonly Lesson[]): string {
  const items = lessons.map(
    (lesson) =>
      `- Given to ${plural(countUses(lesson), "run")}, from ${escapeInline(lesson.source, 300)}: ${escapeInline(lesson.text, 1000)}`,
  );
  return [
    `story-develop has been giving these lessons to its agents. In ${FILE}, the whole team and every other tool get them too.`,
    items.join("\n"),
    `A lesson is only advice, and ${FILE} holds instructions. So read each one, and reword or remove any that you would not have written.`,
  ].join("\n\n");
}
