import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { replaceFile } from "../../host/replace-file.js";
import { INSIDE } from "../../lib/sandbox-paths.js";
import { redact } from "../../lib/secrets.js";
import type { RunContext } from "../../run/context.js";
import { describeSurvivor } from "../../run/rules/evidence-text.js";
import type { Mount } from "../../sandbox/sandbox.js";
import type { Survivor } from "../rules/evidence/schema.js";

// Mutation runs beside the reviewers, so their prompt cannot have its results. They get a file that appears later.

const NAME = "surviving-mutants.txt";
export const SURVIVORS_FILE = `${INSIDE.evidence}/${NAME}`;

export async function prepareEvidenceMount({ dir }: RunContext, round: number): Promise<Mount> {
  const source = dir.file("trees", `evidence-${round}`);
  await mkdir(source, { recursive: true });
  return { source, target: INSIDE.evidence, writable: false };
}

export async function shareSurvivors(
  context: RunContext,
  round: number,
  survivors: readonly Survivor[],
): Promise<void> {
  const { source } = await prepareEvidenceMount(context, round);
  const text = survivors.map(describeSurvivor).join("\n") || "The tests killed every mutant that was tried.";
  await replaceFile(join(source, NAME), `${redact(text, context.secrets)}\n`);
}
