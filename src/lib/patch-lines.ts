import parseDiff from "parse-diff";

/** A line of a file's patch, with its number before and after the change. */
export interface PatchLine {
  kind: "hunk" | "added" | "removed" | "same";
  text: string;
  before?: number;
  after?: number;
}

/** The patch may have been cut short at the end of any line. */
export function parsePatchLines(patch: string): PatchLine[] {
  const hunks = parseDiff(patch).flatMap(({ chunks }) => chunks);
  return hunks.flatMap(({ content, changes }): PatchLine[] => [
    { kind: "hunk", text: content },
    // parse-diff also lists "\ No newline at end of file", and the empty end of a hunk that was cut short.
    ...changes.filter((change) => /^[-+ ]/.test(change.content)).map(toPatchLine),
  ]);
}

function toPatchLine(change: parseDiff.Change): PatchLine {
  const text = change.content.slice(1).replace(/\r$/, "");
  if (change.type === "normal") return { kind: "same", text, before: change.ln1, after: change.ln2 };
  return change.type === "add"
    ? { kind: "added", text, after: change.ln }
    : { kind: "removed", text, before: change.ln };
}
