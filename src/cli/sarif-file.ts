import { currentBuild } from "../adapters/host/build.js";
import { toJson } from "../adapters/host/files.js";
import { replaceFile } from "../adapters/host/replace-file.js";
import type { JobReport } from "../client/index.js";
import { sarifOf } from "../domain/pr/sarif.js";
import { answerJson } from "./output.js";

/** `true` is stdout. */
export async function writeSarif(report: JobReport<"review">, file: string | true): Promise<void> {
  const sarif = sarifOf(report, currentBuild().version);
  if (file === true) answerJson(sarif);
  else await replaceFile(file, toJson(sarif));
}
