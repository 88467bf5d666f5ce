import { mkdir, mkdtemp, rename, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { quote } from "shell-quote";
import { stringify } from "smol-toml";
import { Checkout } from "../git/checkout.js";
import type { Git } from "../git/git.js";
import { exists, isInside } from "../host/files.js";
import { removeTree } from "../host/trees.js";
import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import { plural } from "../lib/text.js";
import { buildCase, isolatedGit } from "./case-repo.js";
import { loadCase } from "./cases.js";
import { HIDDEN } from "./rules/case.js";
import { isSource, neutralStory, pickKeywords, roleOfFile, withoutNewComments } from "./rules/from-fix.js";

export interface FixOptions {
  commit: string;
  repo: string;
  /** By default `evals/review/cases` of the repo. */
  casesDir?: string | undefined;
  id?: string | undefined;
  personas?: string[] | undefined;
  /** A shell command that runs the fix's tests, which makes them the case's probe. */
  probeCommand?: string | undefined;
}

export interface AddedCase {
  id: string;
  dir: string;
  files: string[];
  /** What the fix changed, and no agent is shown. */
  withheld: string[];
  notes: string[];
}

interface Changed {
  path: string;
  status: string;
  /** Its modes. */
  was: string;
  mode: string;
  before: string;
  after: string;
}

const MAX_FILES = 50;

/** Makes a review case whose defect is a fix taken back out, and whose twin is that fix. The repo is only read. */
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
  if (!/^\w[\w.-]{0,99}$/.test(id)) throw new InputError("--id takes a name of letters, digits, dots and hyphens.");
  const dir = join(options.casesDir ?? join(checkout.path, "evals/review/cases"), id);
  if (await exists(dir)) throw new InputError(`${dir} exists already. Remove it, or give another --id.`);

  const scratch = await mkdtemp(join(tmpdir(), "story-case-"));
  const draft = join(dirname(dir), `.${id}.draft`);
  try {
    const git = isolatedGit(scratch, env);
    await git.run(["init", "--quiet", "--template=", `--object-format=${fix.length === 64 ? "sha256" : "sha1"}`]);
    await writeFile(join(scratch, ".git/objects/info/alternates"), `${join(await checkout.commonDir(), "objects")}\n`);
    const changed = await readChanges(git, parent, fix);
    const [code, tests] = (["code", "test"] as const).map((role) =>
      changed.filter(({ path }) => roleOfFile(path) === role),
    ) as [Changed[], Changed[]];
    if (code.length > MAX_FILES)
      throw new InputError(
        `${options.commit} changes ${code.length} files, and a case is one defect. The limit is ${MAX_FILES}.`,
      );
    const message = await messageOfFix(checkout, fix);
    const { trees, files, keywords, hasInlineTests } = await writeTrees(
      git,
      parent,
      code,
      tests,
      message.split("\n")[0] ?? "",
    );
    if (trees.broken === trees.fixed)
      throw new InputError(`${options.commit} changes only tests, comments or prose, so it has no defect to seed.`);

    await removeTree(draft);
    await mkdir(draft, { recursive: true });
    const patch = async (name: string, from: string, to: string) => {
      await git.run([
        "diff-tree",
        "-r",
        "-p",
        "--binary",
        "--no-ext-diff",
        "--no-textconv",
        `--output=${join(draft, name)}`,
        from,
        to,
      ]);
      return name;
    };
    const probed = options.probeCommand
      ? tests.filter(({ status, mode }) => status !== "D" && mode.startsWith("100"))
      : [];
    for (const { path, after } of probed) {
      await mkdir(dirname(join(draft, "probe", path)), { recursive: true });
      await writeFile(join(draft, "probe", path + HIDDEN), await git.blob(after));
    }
    const spec = {
      case: {
        id,
        description: `The fix ${fix.slice(0, 10)}, reversed.`,
        repo: isInside(dir, checkout.path) ? "." : checkout.path,
        history: false,

        base: parent,
        base_patch: await patch("base.patch", parent, trees.fixed),
        head_patch: await patch("head.patch", trees.fixed, trees.broken),

        acceptance_criteria_file: "ac.md",
        personas: options.personas ?? ["correctness"],
        tier: "frontier",
        ac_provenance: "synthetic",
      },
      known_good: {
        base: parent,
        ...(trees.broken !== trees.parent && {
          base_patch: await patch("known_good_base.patch", parent, trees.broken),
        }),
        head_patch: await patch("known_good.patch", trees.broken, trees.fixed),
      },
      expected: [
        {
          file: files[0],
          keywords,
          min_severity: "major",
          mechanism: `The change brings back the bug that this fixed: ${message}`,
        },
      ],
      ...(options.probeCommand && {
        probe: [{ name: "the fix's tests", command: quote(["sh", "-c", options.probeCommand]) }],
      }),
    };
    await Promise.all([
      writeFile(join(draft, "case.toml"), `${stringify(spec)}\n`),
      writeFile(join(draft, "ac.md"), neutralStory(files.toSorted())),
    ]);
    await buildCase(await loadCase("review", draft), join(scratch, "built"), checkout.path, env);
    await rename(draft, dir);
    const notes = [
      `Read ${relative(process.cwd(), join(dir, "head.patch"))}: a name, a message or a docstring in the code can still give the defect away.`,
      ...(hasInlineTests
        ? ["The fix has tests inside its source files, and those are in the patches. Take them out."]
        : []),
      `The file (${files[0]}) and the keywords are a guess, and the mechanism is the commit's message. Edit them in case.toml.`,
      ...(!options.probeCommand && tests.length > 0
        ? [`The fix has ${plural(tests.length, "test file")}. With --probe-command they would be its probe.`]
        : []),
    ];
    return {
      id,
      dir,
      files,
      withheld: changed.flatMap(({ path }) => (roleOfFile(path) === "code" ? [] : path)),
      notes,
    };
  } finally {
    await Promise.all([removeTree(scratch), removeTree(draft)]);
  }
}

async function readChanges(git: Git, from: string, to: string): Promise<Changed[]> {
  const fields = await git.fields(["diff-tree", "-r", "-z", "--no-renames", "--raw", from, to]);
  return fields.flatMap((field, index) => {
    const [was = "", mode = "", before = "", after = "", status = ""] = field.split(" ");
    return index % 2 === 0 ? { path: fields[index + 1] ?? "", status, was: was.slice(1), mode, before, after } : [];
  });
}

/** The parent, with and without the fix's code. Neither has the fix's tests or prose. */
async function writeTrees(
  git: Git,
  parent: string,
  code: readonly Changed[],
  tests: readonly Changed[],
  subject: string,
) {
  const put = async (entries: string[]) => {
    if (entries.length > 0)
      await git.run(["update-index", "-z", "--index-info"], entries.map((entry) => `${entry}\0`).join(""));
    return git.line(["write-tree"]);
  };
  const gone = (path: string) => `0 ${"0".repeat(parent.length)}\t${path}`;
  const readFileDiff = ({ before, after }: Changed) =>
    git.run(["diff", "--no-ext-diff", "--no-textconv", "--unified=0", before, after]);
  await git.run(["read-tree", parent]);
  const trees = { parent: await put([]), broken: "", fixed: "" };
  // A test that the fix had to rewrite expects the bug, and would fail on one variant only.
  const stale = [];
  for (const test of tests)
    if (test.status === "D" || (test.status === "M" && /^-(?!-- a\/)/m.test(await readFileDiff(test))))
      stale.push(gone(test.path));

  const read = async (id: string, { mode, status }: Changed) =>
    /^0+$/.test(id) || (status !== "D" && !mode.startsWith("100"))
      ? ""
      : toText(await git.blob(id).catch(() => Buffer.alloc(0)));
  // A renamed file's lines are not new.
  const moved = (await Promise.all(code.map((file) => (file.status === "D" ? read(file.before, file) : "")))).join(
    "\n",
  );
  const edits = [];
  for (const file of code) {
    const { path, status, mode } = file;
    const [before, after] = await Promise.all([read(file.before, file), read(file.after, file)]);
    const diff = status === "M" && before && after ? await readFileDiff(file) : undefined;
    async function stripped(
      text: string,
      id: string,
      side: RegExp,
      other: string,
    ): Promise<{ text: string; id: string }> {
      const hunks = diff ? [...diff.matchAll(side)] : [["", "1", String(text.split("\n").length)]];
      const own = hunks.flatMap(([, from, count = "1"]) =>
        Array.from({ length: Number(count) }, (_, offset) => Number(from) + offset),
      );
      const plain = withoutNewComments(path, text, new Set(own), other);
      return { text: plain, id: plain === text ? id : await git.line(["hash-object", "-w", "--stdin"], plain) };
    }
    // A comment that the fix took out, such as a FIXME, would come back with the defect.
    const broken = await stripped(before, file.before, /^@@ -(\d+)(?:,(\d+))? /gm, after);
    const fixed = await stripped(after, file.after, /^@@ \S+ \+(\d+)(?:,(\d+))? @@/gm, before);
    if (broken.id !== file.before) stale.push(`${file.was} ${broken.id}\t${path}`);
    const known = new Set(`${before}\n${moved}`.split("\n"));
    const added = fixed.text.split("\n").filter((line) => !known.has(line));
    const weight =
      (isSource(path) ? 1e6 : 0) + (status === "D" ? 0 : status === "A" && !moved.trim() ? 0.5 : 1 + added.length);
    const entry = status === "D" ? gone(path) : `${mode} ${fixed.id}\t${path}`;
    if (fixed.id !== broken.id)
      edits.push({ path, entry, addedCode: added.join("\n"), before: before + moved, weight });
  }
  trees.broken = await put(stale);
  trees.fixed = await put(edits.map(({ entry }) => entry));
  const [main] = edits.sort((a, b) => b.weight - a.weight);
  const keywords = pickKeywords(subject, main?.addedCode ?? "", `${main?.path}\n${main?.before}`);
  const hasInlineTests = edits.some(({ addedCode }) =>
    /#\[(?:\w+::)?test\b|^\s*>>> |\b(?:it|test)\(["'`]/m.test(addedCode),
  );
  return {
    trees,
    hasInlineTests,
    files: edits.map(({ path }) => path),
    keywords: keywords.length > 0 ? keywords : ["regression"],
  };
}

/** Empty for a file that is not UTF-8 text, which is then taken as it is. */
function toText(bytes: Buffer): string {
  return !bytes.includes(0) && bytes.equals(Buffer.from(bytes.toString())) ? bytes.toString() : "";
}

/** A merge's own message says nothing of the bug. */
async function messageOfFix({ git }: Checkout, fix: string): Promise<string> {
  const said = await git.line([
    "log",
    "--no-merges",
    "--reverse",
    "--no-show-signature",
    "--format=%B",
    `${fix}^..${fix}`,
  ]);
  return said
    .replace(/^[\w-]+-by: .*$/gim, "")
    .trim()
    .slice(0, 4000);
}
