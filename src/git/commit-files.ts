import { posix } from "node:path";
import { decodeIfText } from "../host/decode-text.js";
import { searchSource } from "../syntax/parser-process.js";
import type { Matches, Rule, SourceTree } from "../syntax/rules/search.js";
import type { Git } from "./git.js";

export interface TreeEntry {
  mode: string;
  id: string;
  path: string;
  size: number;
}

export const GITLINK = "160000";
const SYMLINK = "120000";
const MAX_TEXT_BYTES = 2 * 1024 * 1024;

/** The files of one commit, read from the object store and never from a working tree. */
export class CommitFiles implements SourceTree {
  readonly paths: readonly string[];

  private constructor(
    private readonly git: Git,
    private readonly entries: ReadonlyMap<string, TreeEntry>,
  ) {
    this.paths = [...entries.keys()];
  }

  static async of(git: Git, sha: string): Promise<CommitFiles> {
    const entries = (await git.fields(["ls-tree", "-r", "-z", "--long", "--full-tree", sha])).map(
      (line): [string, TreeEntry] => {
        const tab = line.indexOf("\t");
        const [mode = "", , id = "", size] = line.slice(0, tab).split(/ +/);
        const path = line.slice(tab + 1);
        return [path, { mode, id, path, size: Number(size) }];
      },
    );
    return new CommitFiles(git, new Map(entries));
  }

  get all(): TreeEntry[] {
    return [...this.entries.values()];
  }

  get submodules(): TreeEntry[] {
    return this.all.filter(({ mode }) => mode === GITLINK);
  }

  matching(pattern: RegExp): string[] {
    return this.paths.filter((path) => pattern.test(path));
  }

  has(path: string): boolean {
    return this.entries.has(path);
  }

  entry(path: string): TreeEntry | undefined {
    return this.entries.get(path);
  }

  /** A file's text, following a link that stays inside the commit. */
  async text(path: string, hops = 4): Promise<string | undefined> {
    const entry = this.entries.get(path);
    if (!entry || entry.mode === GITLINK || entry.size > MAX_TEXT_BYTES || hops === 0) return undefined;
    const text = decodeIfText(await this.git.blob(entry.id));
    return text !== undefined && entry.mode === SYMLINK
      ? this.text(posix.join(posix.dirname(path), text), hops - 1)
      : text;
  }

  async search<Name extends string>(path: string, rules: Record<Name, Rule>): Promise<Matches<Name> | undefined> {
    const text = await this.text(path);
    return text === undefined ? undefined : searchSource(path, text, rules);
  }
}
