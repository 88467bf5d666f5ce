import { posix } from "node:path";
import { decodeText } from "../../domain/text.js";
import type { Git } from "./git.js";

export interface TreeEntry {
  mode: string;
  id: string;
  path: string;
}

export const GITLINK = "160000";
const SYMLINK = "120000";

/** The files of one commit, read from the object store and never from a working tree. */
export class CommitFiles {
  private constructor(
    private readonly git: Git,
    private readonly entries: ReadonlyMap<string, TreeEntry>,
  ) {}

  static async of(git: Git, sha: string): Promise<CommitFiles> {
    const entries = (await git.fields(["ls-tree", "-r", "-z", "--full-tree", sha])).map((line): [string, TreeEntry] => {
      const tab = line.indexOf("\t");
      const [mode = "", , id = ""] = line.slice(0, tab).split(" ");
      const path = line.slice(tab + 1);
      return [path, { mode, id, path }];
    });
    return new CommitFiles(git, new Map(entries));
  }

  get all(): TreeEntry[] {
    return [...this.entries.values()];
  }

  get submodules(): TreeEntry[] {
    return this.all.filter(({ mode }) => mode === GITLINK);
  }

  matching(pattern: RegExp): string[] {
    return [...this.entries.keys()].filter((path) => pattern.test(path));
  }

  /** A file's text, following a link that stays inside the commit. */
  async text(path: string, hops = 4): Promise<string | undefined> {
    const entry = this.entries.get(path);
    if (!entry || entry.mode === GITLINK || hops === 0) return undefined;
    const text = decodeText(await this.git.blob(entry.id), path);
    return entry.mode === SYMLINK ? this.text(posix.join(posix.dirname(path), text), hops - 1) : text;
  }
}
