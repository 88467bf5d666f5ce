/** A line of a file's patch, with its number before and after the change. */
export interface PatchLine {
  kind: "hunk" | "added" | "removed" | "same";
  text: string;
  before?: number;
  after?: number;
}

export function linesOfPatch(patch: string): PatchLine[] {
  const lines: PatchLine[] = [];
  let [before, after, inHunk] = [0, 0, false];
  for (const line of patch.split("\n")) {
    const text = line.slice(1).replace(/\r$/, "");
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) {
      [before, after, inHunk] = [Number(hunk[1]), Number(hunk[2]), true];
      lines.push({ kind: "hunk", text: line });
    } else if (line.startsWith("diff ")) inHunk = false;
    else if (inHunk && line[0] === "+") lines.push({ kind: "added", text, after: after++ });
    else if (inHunk && line[0] === "-") lines.push({ kind: "removed", text, before: before++ });
    else if (inHunk && line[0] === " ") lines.push({ kind: "same", text, before: before++, after: after++ });
  }
  return lines;
}
