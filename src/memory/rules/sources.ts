import { fromMarkdown } from "mdast-util-from-markdown";
import { type Comment, type Discussion, isOurs } from "../../forges/rules/discussion.js";
import { divideFairly } from "../../lib/fair-share.js";
import { clip, printable } from "../../lib/text.js";
import { isApproval } from "../../pull-requests/rules/comment-threads.js";
import { parseLocation } from "../../run/rules/cited-location.js";
import type { Finding } from "../../run/rules/ledger.js";
import { computeLedger, getHead, listSteps, type RunRecord } from "../../run/rules/record.js";
import type { Source } from "./material.js";

const MAX_SOURCES = 60;
const MAX_CHARS = 60_000;
const MAX_COMMENT_CHARS = 20_000;

type MarkdownNode = ReturnType<typeof fromMarkdown>["children"][number];

/**
 * What maintainers wrote themselves, without praise alone. A quotation is left out, since it may be of a stranger.
 * `discussion` must trust no bot.
 */
export function listMaintainerComments({ comments, trusted }: Discussion): Comment[] {
  return comments
    .filter((comment) => trusted.has(comment.author) && !isOurs(comment))
    .map((comment) => ({ ...comment, body: withoutQuotations(comment.body) }))
    .filter(({ body }) => !isApproval(body));
}

/** Cuts out Markdown's quotations and HTML's, and HTML's comments, which a reader of the PR never saw. Code is kept. */
function withoutQuotations(body: string): string {
  const text = printable(body.slice(0, MAX_COMMENT_CHARS));
  let [kept, from, depth] = ["", 0, 0];
  function visit(node: MarkdownNode): void {
    const html = node.type === "html" ? node.value : "";
    if (node.type === "blockquote" || /<!--|<\/?blockquote/i.test(html)) {
      const count = (tag: RegExp) => html.match(tag)?.length ?? 0;
      if (depth === 0) kept += text.slice(from, node.position?.start.offset);
      from = node.position?.end.offset ?? text.length;
      depth = Math.max(0, depth + count(/<blockquote/gi) - count(/<\/blockquote/gi));
    } else if ("children" in node) node.children.forEach(visit);
  }
  fromMarkdown(text).children.forEach(visit);
  return (depth === 0 ? kept + text.slice(from) : kept).trim();
}

export function toCommentSource({ url, location, body }: Comment): Source {
  const place =
    location && `On ${location.path}${(location.line ?? 0) > 0 ? `, at what was line ${location.line}` : ""}:`;
  return { kind: "comment", url, paths: location ? [location.path] : [], text: place ? `${place}\n${body}` : body };
}

/** What became of a reviewer's finding. One that was closed with no change to the code, or after a dispute, was withdrawn. */
export function classifyFinding(
  run: RunRecord,
  { status, response, raisedIn }: Finding,
): "fixed" | "withdrawn" | "other" {
  if (status !== "fixed" && status !== "accepted") return "other";
  const isChanged = getHead(run, raisedIn) !== getHead(run);
  return isChanged && (status === "fixed" || !response?.disputed) ? "fixed" : "withdrawn";
}

/** The findings that a merged run's coder fixed, and the checks that failed in more than one of its rounds. */
export function listRunSources(run: RunRecord, url: string): Source[] {
  const fixed = computeLedger(run).filter((finding) => !finding.gate && classifyFinding(run, finding) === "fixed");
  const findings = fixed.map(
    ({ reviewer, severity, files, rationale, response }): Source => ({
      kind: "finding",
      url,
      paths: files.map((file) => parseLocation(file).path),
      text: [
        `${reviewer}, ${severity}, in ${files.join(", ")}: ${rationale}`,
        ...(response ? [`The coder: ${response.text}`] : []),
      ].join("\n\n"),
    }),
  );
  const checks = run.plan.checks.flatMap(({ name, required }): Source[] => {
    const failures = listSteps(run, "check").filter(
      (step) => step.name === name && (step.outcome === "failed" || step.outcome === "timed_out"),
    );
    if (!required || failures.length < 2) return [];
    const outputs = failures.map(({ round, tail, findings }) => {
      const output = tail.trim() || findings.map(({ file, message }) => `${file}: ${message}`).join("\n");
      return `The ${name} check in round ${round}:\n${output.slice(-2000)}`;
    });
    return [{ kind: "check", url, paths: [], text: outputs.join("\n\n") }];
  });
  return [...findings, ...checks];
}

/** Cuts the sources to a fixed size. The first ones are kept. */
export function fitSources(sources: readonly Source[]): Source[] {
  const kept = sources.slice(0, MAX_SOURCES);
  const shares = divideFairly(
    kept.map(({ text }) => text.length),
    MAX_CHARS,
  );
  return kept.map((source, index) => ({ ...source, text: clip(source.text, shares[index] ?? 0) }));
}
