import { clip, oneLine } from "../../lib/text.js";
import { readJsonReport } from "./json-reports.js";
import type { ToolFinding } from "./result.js";
import { readTextReport } from "./text-reports.js";

/** The faults that a failed command reported, with paths from the repo's root. `dir` is where it ran, under `root`. */
export function findingsIn(output: string, dir: string, root: string): ToolFinding[] {
  const all = readJsonReport(output) ?? readTextReport(output);
  // Beside errors, warnings are not why a command failed.
  const errors = all.filter(({ severity }) => severity !== "minor");
  return (errors.length > 0 ? errors : all).map((finding) => {
    const { file } = finding;
    const relative =
      file.startsWith("/") || !file ? file.replace(`${root}/`, "") : `${dir && `${dir}/`}${file.replace(/^\.\//, "")}`;
    return {
      ...finding,
      rule: clip(oneLine(finding.rule), 200),
      file: clip(oneLine(relative), 400),
      message: clip(oneLine(finding.message), 400),
    };
  });
}
