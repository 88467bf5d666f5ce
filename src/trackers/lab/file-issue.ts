import { InputError } from "../../lib/errors.js";
import { normaliseLines, printable, toOneLine } from "../../lib/text.js";
import { refuseSecrets } from "./evidence.js";
import type { LabQueue } from "./labeled-repo.js";
import { HUMAN_GATE, type Kind, type Priority } from "./rules/labels.js";
import { MAX_COMMENT } from "./rules/posts.js";
import type { LabIssue } from "./rules/thread.js";

/** Gitea truncates a title that has more bytes than this. */
const MAX_TITLE_BYTES = 255;

export interface NewIssue {
  title: string;
  text: string;
  owner: string;
  kind?: Kind | undefined;
  priority?: Priority | undefined;
  /** The issue during whose work this one was found. */
  from?: number | undefined;
  humanGate?: boolean | undefined;
}

/** Opens an issue, ready for its owner. If one of the 50 newest open issues has the same text, that one is returned. */
export async function fileIssue(
  queue: LabQueue,
  wanted: NewIssue,
  secrets: readonly string[],
): Promise<{ issue: LabIssue; created: boolean }> {
  const { repo } = queue;
  const { kind, priority, from, humanGate } = wanted;
  const title = toOneLine(wanted.title);
  const body = [printable(normaliseLines(wanted.text)).trim(), from ? `Found while working on #${from}.` : ""]
    .filter(Boolean)
    .join("\n\n");
  if (!title) throw new InputError("A new issue needs a title.");
  if (Buffer.byteLength(title) > MAX_TITLE_BYTES)
    throw new InputError(`The title is over the limit of ${MAX_TITLE_BYTES} bytes.`);
  if (body.length > MAX_COMMENT) throw new InputError(`The text is over the limit of ${MAX_COMMENT} characters.`);
  await refuseSecrets(`${title}\n${body}`, secrets);
  const owner = await queue.requireAgent(wanted.owner);
  await repo.requireWriter();
  if (from) await queue.read(from);
  const names = [
    `agent:${owner}`,
    "state:ready",
    kind && `kind:${kind}`,
    priority && `priority:${priority}`,
    humanGate && HUMAN_GATE,
  ];
  const labels = await repo.findLabels(names.filter((name) => typeof name === "string"));

  const { issues } = await repo.listIssues([], 1);
  const same = issues.find((issue) => issue.title === title && issue.body.trim() === body);
  return same ? { issue: same, created: false } : { issue: await repo.createIssue(title, body, labels), created: true };
}
