import type { JobReport } from "../client/index.js";
import { currentBuild } from "../host/build.js";
import { toJson } from "../host/files.js";
import { replaceFile } from "../host/replace-file.js";
import { toSarif } from "../pull-requests/rules/sarif.js";
import { answerJson } from "./output.js";

/** `true` is stdout. */
export async function writeSarif(report: JobReport<"review">, file: string | true): Promise<void> {
  const sarif = toSarif(report, currentBuild().version);
  if (file === true) answerJson(sarif);
  else await replaceFile(file, toJson(sarif));
}
