import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { quote } from "shell-quote";
import { Checkout } from "../git/checkout.js";
import type { Git } from "../git/git.js";
import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import { plural } from "../lib/text.js";
import { type ChangedFile, readChangedFiles, writeFixTrees } from "./fix-trees.js";
import { type AddedCase, addCase, type NewCaseOptions } from "./new-case.js";
import { HIDDEN } from "./rules/case.js";
import { buildNeutralStory, classifyFile } from "./rules/from-fix.js";

export interface FixOptions extends NewCaseOptions {
  commit: string;
  /** A shell command that runs the fix's tests. If it is given, those tests become the case's probe. */
  probeCommand?: string | undefined;
}

const MAX_FILES = 50;

/**
 * Makes a review case from a bug fix. The defective variant undoes the fix, and the known-good variant is the fix
 * itself. The repository is only read.
 */
export async function addFromFix(options: FixOptions, env: Environment): Promise<AddedCase> {
  const checkout = await Checkout.find(options.repo, env);
  const fix = options.commit.startsWith("-") ? undefined : await checkout.resolveCommit(options.commit);
  if (!fix) throw new InputError(`${checkout.path} has no commit ${options.commit}.`);
  const parent = await checkout.resolveCommit(`${fix}^`);
  if (!parent)
    throw new InputError(
      `${options.commit} has no parent here, so it fixes nothing. If the clone is shallow, fetch more of it.`,
    );
  const id = options.id ?? `fix-${fix.slice(0, 8)}`;
  return addCase(checkout, { ...options, id }, env, async ({ git, folder, dir, writePatch }) => {
    const changed = await readChangedFiles(git, parent, fix);
    const code = changed.filter(({ path }) => classifyFile(path) === "code");
    const tests = changed.filter(({ path }) => classifyFile(path) === "test");
    if (code.length > MAX_FILES)
      throw new InputError(
        `${options.commit} changes ${code.length} files, and a case is one defect. The limit is ${MAX_FILES}.`,
      );
    const message = await readFixMessage(checkout, fix);
    const subject = message.split("\n")[0] ?? "";
    const { trees, files, keywords, hasInlineTests } = await writeFixTrees(git, parent, { subject, code, tests });
    if (trees.broken === trees.fixed)
      throw new InputError(`${options.commit} changes only tests, comments or prose, so it has no defect to seed.`);

    if (options.probeCommand) await copyProbeFiles(git, tests, join(folder, "probe"));
    const mechanism = `The change brings back the bug that this fixed: ${message}`;
    const spec = {
      case: {
        description: `The fix ${fix.slice(0, 10)}, reversed.`,
        history: false,
        base: parent,
        base_patch: await writePatch("base.patch", parent, trees.fixed),
        head_patch: await writePatch("head.patch", trees.fixed, trees.broken),
        ac_provenance: "synthetic",
      },
      known_good: {
        base: parent,
        ...(trees.broken !== trees.parent && {
          base_patch: await writePatch("known_good_base.patch", parent, trees.broken),
        }),
        head_patch: await writePatch("known_good.patch", trees.broken, trees.fixed),
      },
      expected: [{ file: files[0], keywords, min_severity: "major", mechanism }],
      ...(options.probeCommand && {
        probe: [{ name: "the fix's tests", command: quote(["sh", "-c", options.probeCommand]) }],
      }),
    };

    const notes = [
      `Read ${relative(process.cwd(), join(dir, "head.patch"))}: a name, a message or a docstring in the code can still give the defect away.`,
      hasInlineTests && "The fix has tests inside its source files, and those are in the patches. Take them out.",
      `The file (${files[0]}) and the keywords are a guess, and the mechanism is the commit's message. Edit them in case.toml.`,
      !options.probeCommand &&
        tests.length > 0 &&
        `The fix has ${plural(tests.length, "test file")}. With --probe-command they would be its probe.`,
    ].filter((note) => note !== false);
    const withheld = changed.filter((file) => !code.includes(file)).map(({ path }) => path);
    return { spec, story: buildNeutralStory(files.toSorted()), files, withheld, notes };
  });
}

async function copyProbeFiles(git: Git, tests: readonly ChangedFile[], folder: string): Promise<void> {
  for (const { path, status, newMode, newBlob } of tests) {
    if (status === "D" || !newMode.startsWith("100")) continue;
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path + HIDDEN), await git.blob(newBlob));
  }
}

/** For a merge this returns the messages of the merged commits, because its own does not describe the bug. */
async function readFixMessage({ git }: Checkout, fix: string): Promise<string> {
  const log = await git.line([
    "log",
    "--no-merges",
    "--reverse",
    "--no-show-signature",
    "--format=%B",
    `${fix}^..${fix}`,
  ]);
  const withoutTrailers = log.replace(/^[\w-]+-by: .*$/gim, "");
  return withoutTrailers.trim().slice(0, 4000);
}
