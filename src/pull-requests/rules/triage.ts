import { z } from "zod";
import type { Tree } from "../../lib/file-tree.js";
import { clip } from "../../lib/text.js";
import type { OpenThread } from "./job.js";

export const TRIAGE = "triage";

export const triageVerdictSchema = z.object({
  id: z.string(),
  verdict: z.enum(["PROCEED", "REJECT", "NOTHING_TO_REMEDIATE"]),
  /** For a rejection: `path:line`, which is in the commit. */
  evidence: z.string(),
  reason: z.string(),
});
export type TriageVerdict = z.infer<typeof triageVerdictSchema>;

const ENTRY = /^[-*#> \t`]{0,20}(?:(?:finding_)?id\W{1,6})?(?:external\/)?f-(\d{3})\b/gim;
const VERDICT =
  /\b(PROCEED|REJECT|NOTHING[_ ]TO[_ ]REMEDIATE)\b|\bverdict\W{1,6}(proceed|reject|nothing[_ ]to[_ ]remediate)\b/;

/** A verdict for every claim. One that is missing, given twice, or a rejection that cites no real line, is to proceed. */
export async function readTriage(text: string, claims: readonly OpenThread[], head: Tree): Promise<TriageVerdict[]> {
  const starts = [...text.matchAll(ENTRY)];
  const entries = starts.map((start, index) => ({
    id: `external/f-${start[1]}`,
    text: clip(text.slice(start.index, starts[index + 1]?.index), 8000),
  }));
  return Promise.all(
    claims.map(async ({ id }): Promise<TriageVerdict> => {
      const [entry, another] = entries.filter((each) => each.id === id);
      const [, loud, quiet] = (!another && entry && VERDICT.exec(entry.text)) || [];
      const verdict = (loud ?? quiet)?.toUpperCase();
      const reason = clip(
        (/\breason\W{1,6}([\s\S]*)/i.exec(entry?.text ?? "")?.[1] ?? "").replace(/`{3,}\s*$/, "").trim(),
        2000,
      );
      if (verdict?.startsWith("NOTHING")) return { id, verdict: "NOTHING_TO_REMEDIATE", evidence: "", reason };
      const evidence = verdict === "REJECT" ? await realLine(entry?.text ?? "", head) : undefined;
      return evidence ? { id, verdict: "REJECT", evidence, reason } : { id, verdict: "PROCEED", evidence: "", reason };
    }),
  );
}

async function realLine(text: string, head: Tree): Promise<string | undefined> {
  for (const [, cited = "", line] of text.matchAll(/([^\s:"'`([]{1,300}):(\d{1,7})/g)) {
    const path = cited.replace(/^(?:\.|\/workspace)\//, "");
    const lines = (await head.text(path))?.replace(/\n$/, "").split("\n").length ?? 0;
    if (Number(line) >= 1 && Number(line) <= lines) return `${path}:${line}`;
  }
  return undefined;
}
