import type { Cue } from "./srt.ts";

const MAX_LINE = 42;

export function check(cues: readonly Cue[]): string[] {
  const problems: string[] = [];
  cues.forEach((cue, index) => {
    const label = `cue ${index + 1}`;
    if (cue.end <= cue.start) problems.push(`${label} has no duration`);
    if (index > 0 && cue.start < cues[index - 1].end) problems.push(`${label} overlaps the one before`);
    if (cue.text.split("\n").some((line) => line.length > MAX_LINE)) problems.push(`${label} has a long line`);
  });
  return problems;
}
