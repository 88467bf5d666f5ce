import { oneLine, plural } from "../../lib/text.js";
import type { LabDetails, LabReport } from "../../trackers/lab/rules/view.js";

export function headline({ number, title, open, labels }: LabReport): string {
  return `#${number} ${oneLine(title)} [${[...(open ? [] : ["closed"]), ...labels.map(oneLine)].join(", ")}]`;
}

/** What an agent needs to begin. */
export function bearings({ url, claim, failures, branch, branches }: LabDetails): string[] {
  return [
    url,
    ...(claim ? [`Claimed by ${claim.by} at ${claim.at}, receipt ${claim.receipt}`] : []),
    ...(failures > 0 ? [`${plural(failures, "failure")} in a row`] : []),
    ...(branch ? [`Branch: ${branch}`] : []),
    ...branches.map(({ name, commit }) => `Work so far: ${name} at ${commit.slice(0, 10)}`),
  ];
}

/** Every line of a comment is indented, so that none can pass for the heading of another. */
export function conversation({ body, comments }: LabDetails): string[] {
  const indented = (text: string) => text.trim().replace(/^/gm, "  ");
  return [
    ...(body.trim() ? ["", indented(body)] : []),
    ...comments.flatMap(({ author, at, trusted, body }) => [
      "",
      `${author}, ${at}${trusted ? "" : " (no write access, so it does not count)"}`,
      indented(body),
    ]),
  ];
}
