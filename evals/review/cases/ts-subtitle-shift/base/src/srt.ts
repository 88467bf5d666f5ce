import { formatTimecode, parseTimecode } from "./timecode.ts";

export interface Cue {
  start: number;
  end: number;
  text: string;
}

export function parseSrt(source: string): Cue[] {
  const blocks = source.replaceAll("\r\n", "\n").trim().split(/\n{2,}/);
  return blocks
    .filter((block) => block !== "")
    .map((block) => {
      const [, times = "", ...lines] = block.split("\n");
      const [start, end = ""] = times.split(" --> ");
      return { start: parseTimecode(start), end: parseTimecode(end), text: lines.join("\n") };
    });
}

export function formatSrt(cues: readonly Cue[]): string {
  return cues
    .map((cue, index) => `${index + 1}\n${formatTimecode(cue.start)} --> ${formatTimecode(cue.end)}\n${cue.text}\n`)
    .join("\n");
}
