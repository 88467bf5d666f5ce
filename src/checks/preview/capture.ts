import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { maskSecrets } from "../../git/secret-scanner.js";
import { exists, readJsonIfWhole, toJson } from "../../host/files.js";
import { replaceFile } from "../../host/replace-file.js";
import { emptyFolder, removeTree } from "../../host/trees.js";
import { readUntrustedFile } from "../../host/untrusted-file.js";
import { parseManifestText } from "../../lib/manifests.js";
import { INSIDE } from "../../lib/sandbox-paths.js";
import { clip } from "../../lib/text.js";
import type { RunContext } from "../../run/context.js";
import type { Mount } from "../../sandbox/sandbox.js";
import { type BatchResult, runBatch } from "../run-commands.js";
import { ensureDependencies } from "../setup/dependencies.js";
import type { PreviewTools } from "./browser.js";
import { isAcceptable } from "./pictures.js";
import { MAX_FILE_BYTES } from "./rules/limits.js";
import { REPORT_FILE, type Report, type ReportedFile, reportSchema } from "./rules/report.js";

const MAX_REPORT_BYTES = 64 * 1024 * 1024;
const CAPTURE_FILE = "capture.json";

const captureSchema = reportSchema.extend({
  /** The end of the job's output. */
  tail: z.string(),
  /** The hosts that a page asked for and the allowlist refused. */
  blocked: z.array(z.string()),
  /** The names of the files that were not kept, because they showed a secret. */
  withheld: z.array(z.string()),
});

/** What one run of `story-preview` has seen, after the host has checked it. Its files are in `folder`. */
export type Capture = z.infer<typeof captureSchema> & { folder: string };

interface CaptureRequest {
  /** The name of its job. If that has already run, its capture is read back. */
  name: string;
  commit: string;
  round: number;
  /** The arguments of `story-preview`. */
  args: string;
  mounts?: Mount[];
}

export function getCaptureFolder({ dir }: RunContext, name: string): string {
  return join(dir.job(name), "capture");
}

export async function readCapture(folder: string): Promise<Capture | undefined> {
  const stored = await readJsonIfWhole(join(folder, CAPTURE_FILE), captureSchema);
  return stored && { ...stored, folder };
}

/** Runs `story-preview` on a clean copy of a commit, with the project's services. */
export async function capture(context: RunContext, tools: PreviewTools, request: CaptureRequest): Promise<Capture> {
  const { name, commit, round, args, mounts = [] } = request;
  const folder = getCaptureFolder(context, name);
  const earlier = await readCapture(folder);
  if (earlier) return earlier;

  const dependencies = await ensureDependencies(context, commit, round);
  if ("failure" in dependencies) {
    const { tail, blocked } = dependencies.failure;
    return { ...toFailedReport("cannot be set up: the setup command fails"), tail, blocked, withheld: [], folder };
  }
  const raw = context.dir.file("trees", `${name}.pictures`);
  // The job's result is of no use without what it wrote.
  if (!(await exists(raw))) await removeTree(context.dir.job(name));
  await mkdir(raw, { recursive: true });
  const result = await runBatch(context, {
    name,
    on: commit,
    commands: [{ dir: "", bin: [], line: `${INSIDE.preview}/bin/story-preview ${args}` }],
    layer: dependencies.layer,
    services: true,
    env: { ...tools.env, STORY_PREVIEW_OUT: INSIDE.artifacts },
    mounts: [...tools.mounts, ...mounts, { source: raw, target: INSIDE.artifacts, writable: true }],
  });
  const checked = await importOutput(context, result, raw, folder);
  await replaceFile(join(folder, CAPTURE_FILE), toJson(checked));
  await removeTree(raw);
  return { ...checked, folder };
}

function toFailedReport(failure: string): Report {
  return { failure, visits: [], replays: [] };
}

/** The app has run beside the driver, so the report and its files are as untrusted as the app is. */
async function importOutput(
  { secrets }: RunContext,
  { runs, tail, blocked }: BatchResult,
  raw: string,
  folder: string,
): Promise<Omit<Capture, "folder">> {
  const text = (await readUntrustedFile(join(raw, REPORT_FILE), MAX_REPORT_BYTES))?.toString();
  const cause = runs[0]?.outcome === "timed_out" ? "it took longer than develop_test_timeout" : "see the output";
  const report =
    reportSchema.safeParse(parseManifestText(text, "json")).data ?? toFailedReport(`could not be previewed: ${cause}`);
  const mask = (words: string) => maskSecrets(words, secrets);
  const withheld: string[] = [];
  await emptyFolder(folder);

  async function importFile(file: ReportedFile | null): Promise<ReportedFile | null> {
    const bytes = file && (await readUntrustedFile(join(raw, file.name), MAX_FILE_BYTES));
    if (!file || !bytes || !isAcceptable(file.name, bytes)) return null;
    // A framework's debug page lists the environment, and the picture would go into the PR.
    if ((await mask(file.text)) !== file.text) {
      withheld.push(file.name);
      return null;
    }
    await writeFile(join(folder, file.name), bytes);
    return { name: file.name, text: "" };
  }
  for (const each of [...report.visits, ...report.replays]) each.file = await importFile(each.file);
  for (const replay of report.replays) replay.error &&= clip(await mask(replay.error), 1500);
  for (const problem of [...report.visits, ...report.replays].flatMap(({ problems }) => problems))
    problem.detail = clip(await mask(problem.detail), 1000);
  for (const violation of report.visits.flatMap(({ violations }) => violations))
    violation.elements = (await mask(violation.elements.join("\0"))).split("\0").map((html) => clip(html, 200));
  report.failure &&= await mask(report.failure);
  // A full Chromium also calls its maker, which is not worth telling the operator.
  const wanted = new Set(report.visits.flatMap(({ hosts }) => hosts));
  const refused = blocked.filter((host) => report.failure !== null || wanted.has(host.replace(/:\d+$/, "")));
  return { ...report, tail, blocked: refused, withheld };
}
