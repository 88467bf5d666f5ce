import { readFile } from "node:fs/promises";
import { isAbsolute, join, resolve } from "node:path";
import { Checkout } from "../git/checkout.js";
import { CommitFiles } from "../git/commit-files.js";
import { Git } from "../git/git.js";
import { decodeText } from "../host/decode-text.js";
import { emptyFolder } from "../host/trees.js";
import { basicEnvironment, type Environment } from "../lib/environment.js";
import { getErrorMessage, InputError } from "../lib/errors.js";
import { BUGGY, KNOWN_BAD, KNOWN_GOOD, type LoadedCase, type PlannedCase, SAMPLE } from "./rules/plan.js";
import { parseRange } from "./rules/score.js";

/** Nothing in a commit's name, time or message tells a defect from its twin. */
const NEUTRAL = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((who) => [
    [`GIT_${who}_NAME`, "developer"],
    [`GIT_${who}_EMAIL`, "developer@example.com"],
    [`GIT_${who}_DATE`, "2020-01-01T00:00:00Z"],
  ]),
);

export function isolatedGit(folder: string, env: Environment): Git {
  const own = { ...basicEnvironment(env), ...NEUTRAL, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  return new Git(folder, own, ["protocol.file.allow=always"]);
}

/** Builds a case's commits in a repository of its own. The repo that it names is only read. */
export async function buildCase(
  loaded: LoadedCase,
  folder: string,
  repo: string | null,
  env: Environment,
): Promise<PlannedCase> {
  await emptyFolder(folder);
  const git = isolatedGit(folder, env);
  const source = loaded.spec.case.base_dir ? undefined : await openSource(loaded, repo, env);
  const format = (await source?.git.line(["rev-parse", "--show-object-format"])) ?? "sha1";
  await git.run(["init", "--quiet", "--template=", "--initial-branch=main", `--object-format=${format}`]);
  const changes: PlannedCase["changes"] = {};
  for (const [variant, [base, head]] of Object.entries(await new Builder(loaded, git, source).variants())) {
    const fork = await git.ask(["merge-base", base, head]);
    if (!fork || fork === head)
      throw new InputError(`The case ${loaded.id}: its ${variant} head is no change to its base.`);
    changes[variant] = { base, head, fork };
  }
  const planned = { ...loaded, changes };
  await checkPlaces(planned, git);
  return planned;
}

/** A relative path starts from the checkout that holds the case. */
async function openSource({ id, dir, spec }: LoadedCase, given: string | null, env: Environment): Promise<Checkout> {
  const named = spec.case.repo ?? ".";
  const around = isAbsolute(named) ? undefined : await Checkout.find(dir, env).catch(() => undefined);
  return Checkout.find(given ?? resolve(around?.path ?? ".", named), env).catch((error: unknown) => {
    throw new InputError(`The case ${id}: ${getErrorMessage(error)}`);
  });
}

class Builder {
  constructor(
    private readonly loaded: LoadedCase,
    private readonly git: Git,
    private readonly source: Checkout | undefined,
  ) {}

  /** The base and the head of each. */
  async variants(): Promise<Record<string, [string, string]>> {
    const { spec } = this.loaded;
    if (spec.kind === "resolve") {
      const about = spec.case;
      const root = await this.base(about.merge_base);
      const [base, head] = [
        await this.on(root, about.base, about.base_patch),
        await this.on(root, about.head, about.head_patch),
      ];
      // lithos-loom's format does not say which commit a control's patch is for.
      const control = (sha?: string, patch?: string) =>
        this.on(base, sha, patch).catch((error: unknown) =>
          this.on(root, sha, patch).catch(() => Promise.reject(error)),
        );
      return {
        [SAMPLE]: [base, head],
        [KNOWN_GOOD]: [root, await control(about.known_good, about.known_good_patch)],
        [KNOWN_BAD]: [root, await control(about.known_bad, about.known_bad_patch)],
      };
    }
    const { base: named, base_patch, head_patch } = spec.case;
    const sha = spec.kind === "review" ? spec.case.head : spec.case.sha;
    const base = await this.base(named ?? (sha && `${sha}^`), base_patch);
    const head = await this.on(base, sha, head_patch);
    if (spec.kind === "triage") return { [SAMPLE]: [base, head] };
    const twin = spec.known_good;
    if (!twin) return { [BUGGY]: [base, head] };
    const own = twin.base || twin.base_patch ? await this.base(twin.base ?? named, twin.base_patch) : base;
    return { [BUGGY]: [base, head], [KNOWN_GOOD]: [own, await this.on(own, twin.head, twin.head_patch)] };
  }

  private async base(sha: string | undefined, patch?: string): Promise<string> {
    const { dir, spec } = this.loaded;
    if (!sha) {
      await this.git.run(["read-tree", "--empty"]);
      await this.git
        .with({ GIT_WORK_TREE: resolve(dir, spec.case.base_dir ?? "") })
        .run(["add", "--all", "--force", ":/"]);
    }
    const root = sha ? await this.fetch(sha) : await this.commit(await this.git.line(["write-tree"]));
    const keeps = sha && spec.case.history;
    if (!patch && (keeps || !sha)) return root;
    return this.commit(patch ? await this.patched(root, patch) : `${root}^{tree}`, keeps ? root : undefined);
  }

  private async on(parent: string, sha: string | undefined, patch = ""): Promise<string> {
    if (!sha) return this.commit(await this.patched(parent, patch), parent);
    const fetched = await this.fetch(sha);
    // A case may run a fix backwards, with the later commit as its base.
    const isBehind =
      fetched !== parent && this.loaded.spec.kind !== "resolve" && (await this.git.contains(parent, fetched));
    return this.loaded.spec.case.history && !isBehind ? fetched : this.commit(`${fetched}^{tree}`, parent);
  }

  private async fetch(named: string): Promise<string> {
    const sha = await this.source?.resolveCommit(named);
    if (!sha || !this.source)
      throw new InputError(
        `The case ${this.loaded.id}: ${this.source?.path} has no commit ${named}. Fetch it, or pass --repo.`,
      );
    await this.git.run([
      "fetch",
      "--quiet",
      "--no-tags",
      "--update-shallow",
      this.source.path,
      `${sha}:refs/cases/${sha}`,
    ]);
    return sha;
  }

  private async patched(parent: string, name: string): Promise<string> {
    const path = join(this.loaded.dir, name);
    const apply = ["apply", "--cached", "--whitespace=nowarn"];
    await this.git.run(["read-tree", parent]);
    await this.git.run([...apply, path]).catch(async (error: unknown) => {
      // An editor may have changed its encoding or its line ends, or dropped its last line break.
      const tidied = decodeText(await readFile(path), path).replace(/\n?$/, "\n");
      await this.git.run(apply, tidied).catch(() => {
        throw new InputError(`The case ${this.loaded.id}: ${name} does not apply (${getErrorMessage(error)}).`);
      });
    });
    return this.git.line(["write-tree"]);
  }

  private commit(tree: string, parent?: string): Promise<string> {
    return this.git.line([
      "commit-tree",
      ...(parent ? ["-p", parent] : []),
      "-m",
      parent ? "Update" : "Initial commit",
      tree,
    ]);
  }
}

/** A defect or a refutation in a place that does not exist could never be matched. */
async function checkPlaces({ id, spec, changes }: PlannedCase, git: Git): Promise<void> {
  const { base, head } = changes[BUGGY] ?? changes[SAMPLE] ?? {};
  if (!base || !head || spec.kind === "resolve") return;
  const [before, after] = await Promise.all([CommitFiles.of(git, base), CommitFiles.of(git, head)]);
  const locations =
    spec.kind === "review"
      ? spec.expected.map(({ file }) => file)
      : spec.finding.flatMap(({ refutation }) => refutation);
  for (const { path, from } of locations.map(parseRange)) {
    const isThere = (files: CommitFiles) =>
      files.has(path) || (spec.kind === "review" && files.matching(/\//).some((each) => each.endsWith(`/${path}`)));
    if (!isThere(after) && !isThere(before))
      throw new InputError(`The case ${id} names ${path}, which is not in its head.`);
    if (from > 1 && from > ((await after.text(path))?.split("\n").length ?? 0))
      throw new InputError(`The case ${id} names line ${from} of ${path}, which is shorter than that.`);
  }
}
