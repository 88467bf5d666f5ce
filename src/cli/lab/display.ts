import { plural, toOneLine } from "../../lib/text.js";
import type { LabDetails, LabReport } from "../../trackers/lab/rules/view.js";

export function describeTitle({ number, title, open, labels }: LabReport): string {
  return `#${number} ${toOneLine(title)} [${[...(open ? [] : ["closed"]), ...labels.map(toOneLine)].join(", ")}]`;
}

/** Lists what an agent needs to start work: the link, the claim and the branches. */
export function describeState({ url, claim, failures, branch, branches }: LabDetails): string[] {
  return [
    url,
    ...(claim ? [`Claimed by ${claim.by} at ${claim.at}, receipt ${claim.receipt}`] : []),
    ...(failures > 0 ? [`${plural(failures, "failure")} in a row`] : []),
    ...(branch ? [`Branch: ${branch}`] : []),
    ...branches.map(({ name, commit }) => `Work so far: ${name} at ${commit.slice(0, 10)}`),
  ];
}

/** Prints the thread. Comment text is indented, so that it cannot imitate the heading of another comment. */
export function describeThread({ body, comments }: LabDetails): string[] {
  const indent = (text: string) => text.trim().replace(/^/gm, "  ");
  return [
    ...(body.trim() ? ["", indent(body)] : []),
    ...comments.flatMap(({ author, at, trusted, body }) => [
      "",
      `${author}, ${at}${trusted ? "" : " (no write access, so it does not count)"}`,
      indent(body),
    ]),
  ];
}
