import { mkdtemp, rename, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { stringify } from "smol-toml";
import type { Checkout } from "../git/checkout.js";
import type { Git } from "../git/git.js";
import { exists, isInside } from "../host/files.js";
import { emptyFolder, removeTree } from "../host/trees.js";
import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import { buildCase, openIsolatedGit } from "./case-repo.js";
import { loadCase } from "./cases.js";
import { CASE_ID } from "./rules/case.js";

export interface NewCaseOptions {
  repo: string;
  /** By default, `evals/review/cases` in the repository. */
  casesDir?: string | undefined;
  id?: string | undefined;
  personas?: string[] | undefined;
}

export interface AddedCase {
  id: string;
  dir: string;
  files: string[];
  /** Files that the fix changed and that no agent is shown. */
  withheld: string[];
  notes: string[];
}

/** A review case that is being written. */
export interface CaseDraft {
  /** An empty repository that can read the checkout's objects. */
  git: Git;
  folder: string;
  /** Where the case will be. */
  dir: string;
  /** Gives `name`. */
  writePatch(name: string, from: string, to: string): Promise<string>;
}

/** `spec` is case.toml without the keys that every new case has. */
export type DraftedCase = Omit<AddedCase, "id" | "dir"> & {
  spec: { case: object } & Record<string, unknown>;
  story: string;
};

/** Makes a review case from what `write` gives. It is kept only if it loads and builds. The repository is only read. */
export async function addCase(
  checkout: Checkout,
  { id, casesDir, personas = ["correctness"] }: Omit<NewCaseOptions, "repo"> & { id: string },
  env: Environment,
  write: (draft: CaseDraft) => Promise<DraftedCase>,
): Promise<AddedCase> {
  if (!CASE_ID.test(id)) throw new InputError("--id takes a name of letters, digits, dots and hyphens.");
  const dir = resolve(casesDir ?? join(checkout.path, "evals/review/cases"), id);
  if (await exists(dir)) throw new InputError(`${dir} exists already. Remove it, or give another --id.`);
  const scratch = await mkdtemp(join(tmpdir(), "story-case-"));
  const folder = join(dirname(dir), `.${id}.draft`);
  try {
    const git = openIsolatedGit(scratch, env);
    const format = await checkout.git.line(["rev-parse", "--show-object-format"]);
    await git.run(["init", "--quiet", "--template=", `--object-format=${format}`]);
    await writeFile(join(scratch, ".git/objects/info/alternates"), `${join(await checkout.commonDir(), "objects")}\n`);
    await emptyFolder(folder);
    async function writePatch(name: string, from: string, to: string): Promise<string> {
      await git.run([
        "diff-tree",
        "-r",
        "-p",
        "--binary",
        "--no-ext-diff",
        "--no-textconv",
        `--output=${join(folder, name)}`,
        from,
        to,
      ]);
      return name;
    }
    const { spec, story, ...added } = await write({ git, folder, dir, writePatch });
    const repo = isInside(dir, checkout.path) ? "." : checkout.path;
    const about = { id, repo, ...spec.case, acceptance_criteria_file: "ac.md", personas, tier: "frontier" };
    await writeFile(join(folder, "case.toml"), `${stringify({ ...spec, case: about })}\n`);
    await writeFile(join(folder, "ac.md"), story);
    await buildCase(await loadCase("review", folder), join(scratch, "built"), checkout.path, env);
    await rename(folder, dir);
    return { id, dir, ...added };
  } finally {
    await Promise.all([removeTree(scratch), removeTree(folder)]);
  }
}
