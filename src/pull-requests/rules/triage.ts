import { z } from "zod";
import type { Tree } from "../../lib/file-tree.js";
import { clip } from "../../lib/text.js";
import type { OpenThread } from "./job.js";

export const TRIAGE = "triage";

export const triageVerdictSchema = z.object({
  id: z.string(),
  verdict: z.enum(["PROCEED", "REJECT", "NOTHING_TO_REMEDIATE"]),
  /** For a rejection, the `path:line` that it cites. That line exists in the commit. */
  evidence: z.string(),
  reason: z.string(),
});
type TriageVerdict = z.infer<typeof triageVerdictSchema>;

const ENTRY = /^[-*#> \t`]{0,20}(?:(?:finding_)?id\W{1,6})?(?:external\/)?f-(\d{3})\b/gim;
const VERDICT =
  /\b(PROCEED|REJECT|NOTHING[_ ]TO[_ ]REMEDIATE)\b|\bverdict\W{1,6}(proceed|reject|nothing[_ ]to[_ ]remediate)\b/;

/**
 * Parses the triage agent's verdict on each thread. The verdict is `PROCEED` if it is missing, is given twice, or is a
 * rejection that cites no existing line.
 */
export async function readTriage(text: string, threads: readonly OpenThread[], head: Tree): Promise<TriageVerdict[]> {
  const starts = [...text.matchAll(ENTRY)];
  const entries = starts.map((start, index) => ({
    id: `external/f-${start[1]}`,
    text: clip(text.slice(start.index, starts[index + 1]?.index), 8000),
  }));
  return Promise.all(
    threads.map(async ({ id }): Promise<TriageVerdict> => {
      const own = entries.filter((each) => each.id === id);
      const entryText = own[0]?.text ?? "";
      const match = own.length === 1 ? VERDICT.exec(entryText) : null;
      const verdict = (match?.[1] ?? match?.[2])?.toUpperCase();
      const given = /\breason\W{1,6}([\s\S]*)/i.exec(entryText)?.[1] ?? "";
      const reason = clip(given.replace(/`{3,}\s*$/, "").trim(), 2000);
      if (verdict?.startsWith("NOTHING")) return { id, verdict: "NOTHING_TO_REMEDIATE", evidence: "", reason };
      const evidence = verdict === "REJECT" ? await findCitedLine(entryText, head) : undefined;
      return evidence ? { id, verdict: "REJECT", evidence, reason } : { id, verdict: "PROCEED", evidence: "", reason };
    }),
  );
}

/** The first `path:line` in the text that exists in the commit. */
async function findCitedLine(text: string, head: Tree): Promise<string | undefined> {
  for (const [, cited = "", line] of text.matchAll(/([^\s:"'`([]{1,300}):(\d{1,7})/g)) {
    const path = cited.replace(/^(?:\.|\/workspace)\//, "");
    const lines = (await head.text(path))?.replace(/\n$/, "").split("\n").length ?? 0;
    if (Number(line) >= 1 && Number(line) <= lines) return `${path}:${line}`;
  }
  return undefined;
}
