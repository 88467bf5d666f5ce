import { join } from "node:path";
import { readJsonIfWhole, toJson } from "../../host/files.js";
import type { Home } from "../../host/home.js";
import { replaceFile } from "../../host/replace-file.js";
import { digest } from "../../lib/digest.js";
import type { Host } from "../../run/context.js";
import { findDelivery, getHead, type RunRecord } from "../../run/rules/record.js";
import { type StackEntry, stackEntrySchema } from "./rules/entry.js";

function getEntryFile(home: Home, repo: string, branch: string): string {
  return join(home.stacks, `${digest([repo, branch])}.json`);
}

export function readStackEntry(home: Home, repo: string, branch: string): Promise<StackEntry | undefined> {
  return readJsonIfWhole(getEntryFile(home, repo, branch), stackEntrySchema);
}

/** The stack entries of one checkout. Only the worker writes them. */
export class StackEntries {
  constructor(
    private readonly host: Host,
    private readonly repo: string,
  ) {}

  read(branch: string): Promise<StackEntry | undefined> {
    return readStackEntry(this.host.home, this.repo, branch);
  }

  /** Applies changes to the stored entry, which another step may have changed since `entry` was read. */
  change(
    entry: StackEntry,
    changes: Partial<StackEntry> | ((stored: StackEntry) => Partial<StackEntry>),
  ): Promise<StackEntry> {
    const file = getEntryFile(this.host.home, this.repo, entry.branch);
    return this.host.locks.hold(file, async () => {
      const stored = await this.read(entry.branch);
      const before = stored ?? entry;
      const after = { ...before, ...(typeof changes === "function" ? changes(before) : changes) };
      if (toJson(after) !== toJson(stored)) await replaceFile(file, toJson(after));
      return after;
    });
  }

  /** Gives a run's branch an entry, unless it has one. */
  add(run: RunRecord): Promise<StackEntry> {
    const { branch, story, base, trunk, stack, epic } = run.plan;
    const pr = findDelivery(run)?.pr;
    const entry = stackEntrySchema.parse({
      format: 1,
      branch,
      title: story.title,
      trunk: (trunk ?? base).branch,
      epicId: epic?.id ?? null,
      head: getHead(run),
      parents: stack?.parents.map((parent) => parent.branch) ?? [],
      needs: stack?.needs ?? null,
      mergeBranch: stack?.mergeBranch ?? null,
      pr: pr ? { ...pr, state: "open", base: base.branch, mergeCommit: null, closedAt: null } : null,
    });
    return this.change(entry, {});
  }

  /** The entries that can be reached from these branches through `next`, nearest first and these included. */
  async walk(
    branches: readonly string[],
    next: (entry: StackEntry) => string[],
    limit = Infinity,
  ): Promise<StackEntry[]> {
    const queue = new Set(branches);
    const found: StackEntry[] = [];
    for (const branch of queue) {
      const entry = await this.read(branch);
      if (!entry) continue;
      if (found.push(entry) >= limit) break;
      for (const other of next(entry)) queue.add(other);
    }
    return found;
  }
}
