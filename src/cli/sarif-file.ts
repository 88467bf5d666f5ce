import type { JobReport } from "../client/index.js";
import { currentBuild } from "../host/build.js";
import { toJson } from "../host/files.js";
import { replaceFile } from "../host/replace-file.js";
import { sarifOf } from "../pull-requests/rules/sarif.js";
import { answerJson } from "./output.js";

/** `true` is stdout. */
export async function writeSarif(report: JobReport<"review">, file: string | true): Promise<void> {
  const sarif = sarifOf(report, currentBuild().version);
  if (file === true) answerJson(sarif);
  else await replaceFile(file, toJson(sarif));
}
