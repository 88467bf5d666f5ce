import { digest } from "../../lib/digest.js";
import { parseLocation } from "../../run/rules/cited-location.js";
import type { Expected } from "./case.js";
import type { SampleFinding } from "./sample.js";

// Decides which of a sample's findings report which of the case's expected defects.

export const JUDGE = "judge";

export function digestDefects(expected: readonly Expected[]): string {
  return digest(expected.map(({ file, mechanism, keywords }) => [file, mechanism || keywords]));
}

/** For each defect, lists the findings that cite or mention its file and contain one of its keywords. */
export function matchByKeyword(expected: readonly Expected[], findings: readonly SampleFinding[]): string[][] {
  const isOn = (file: string, cited: string) => {
    const { path } = parseLocation(cited);
    return path === file || file.endsWith(`/${path}`) || path.endsWith(`/${file}`);
  };
  return expected.map(({ file, keywords }) =>
    findings.flatMap(({ id, files, rationale }) =>
      (files.some((cited) => isOn(file, cited)) || rationale.includes(file)) &&
      keywords.some((word) => rationale.toLowerCase().includes(word.toLowerCase()))
        ? id
        : [],
    ),
  );
}

/** Parses the judge's `D1: F2, F3` lines. It is shown findings by number, so that reviewers' names cannot bias it. */
export function readJudgement(
  text: string,
  defects: number,
  findings: readonly SampleFinding[],
): { matches: string[][]; problems: string[] } {
  const problems: string[] = [];
  const plain = text.replace(/[*_`]/g, "");
  const matches = Array.from({ length: defects }, (_, index) => {
    const name = `D${index + 1}`;
    // Only a whole line counts, because a line of reasoning can start in the same way.
    const answer = new RegExp(
      String.raw`^[ \t-]{0,10}${name} ?[:=] {0,5}(none|F\d+(?:(?:,? and |, ?| )F\d+)*)[. \r]{0,5}$`,
      "gim",
    );
    const line = [...plain.matchAll(answer)].at(-1)?.[1];
    const ids = (line?.match(/\d+/g) ?? []).map((number) => findings[Number(number) - 1]?.id);
    if (!line) problems.push(`There has to be a line that is only "${name}: none", or such as "${name}: F1, F2".`);
    else if (ids.includes(undefined)) problems.push(`${name} names a finding that is not in the list.`);
    return ids.flatMap((id) => id ?? []);
  });
  return { matches, problems };
}
