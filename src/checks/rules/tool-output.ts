import { clip, toOneLine } from "../../lib/text.js";
import { readJsonReport } from "./json-reports.js";
import type { ToolFinding } from "./result.js";
import { readTextReport } from "./text-reports.js";

/** The findings in a command's output, with paths from the repo's root. The command ran in `dir`, under `root`. */
export function readFindings(output: string, dir: string, root: string): ToolFinding[] {
  const all = readJsonReport(output) ?? readTextReport(output);
  // If there are errors, the warnings are not why the command failed, and are dropped.
  const errors = all.filter(({ severity }) => severity !== "minor");
  return (errors.length > 0 ? errors : all).map((finding) => {
    const { file } = finding;
    const relative =
      file.startsWith("/") || !file ? file.replace(`${root}/`, "") : `${dir && `${dir}/`}${file.replace(/^\.\//, "")}`;
    return {
      ...finding,
      rule: clip(toOneLine(finding.rule), 200),
      file: clip(toOneLine(relative), 400),
      message: clip(toOneLine(finding.message), 400),
    };
  });
}
