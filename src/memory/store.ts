import { mkdir, readdir } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { RemoteFile } from "../fleet/remote-file.js";
import type { Checkout } from "../git/checkout.js";
import { readJson, readJsonIfWhole, toJson, unlessMissing } from "../host/files.js";
import type { Home } from "../host/home.js";
import { withLock } from "../host/lock.js";
import { replaceFile } from "../host/replace-file.js";
import { digest } from "../lib/digest.js";
import type { Environment } from "../lib/environment.js";
import { UnreachableError } from "../lib/errors.js";
import { nameRepository } from "./repository.js";
import { type Lesson, lessonFileSchema, mergeLessons } from "./rules/lesson.js";

const FILE = "lessons.json";
const ABOUT = "repository.json";
const MAX_PUSHES = 8;

const aboutSchema = z.object({ name: z.string(), checkout: z.string() });
export type KnownRepository = z.infer<typeof aboutSchema>;

/** One repository's lessons, in the state directory. No sandbox has a mount there. */
export class LessonStore {
  readonly id: string;
  private readonly folder: string;

  constructor(
    home: Home,
    readonly repository: KnownRepository,
  ) {
    this.id = digest(["repository", repository.name]);
    this.folder = join(home.memory, this.id);
  }

  static async of(home: Home, checkout: Checkout): Promise<LessonStore> {
    return new LessonStore(home, { name: await nameRepository(checkout), checkout: checkout.path });
  }

  static async all(home: Home): Promise<LessonStore[]> {
    const stores: LessonStore[] = [];
    for (const id of (await unlessMissing(readdir(home.memory))) ?? []) {
      const repository = await readJsonIfWhole(join(home.memory, id, ABOUT), aboutSchema);
      if (repository) stores.push(new LessonStore(home, repository));
    }
    return stores;
  }

  /** Every lesson, in whatever state. Throws if the file is damaged or of a later format, so that it is not overwritten. */
  async read(): Promise<Lesson[]> {
    return (await readJson(join(this.folder, FILE), lessonFileSchema))?.lessons ?? [];
  }

  /** Merges in the copies that `change` gives, under a lock that other processes share. Gives every lesson. */
  async update(change: (lessons: Lesson[]) => readonly Lesson[]): Promise<Lesson[]> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    return withLock(join(this.folder, "lock"), async () => {
      const stored = await this.read();
      const changed = change(stored);
      if (changed.length === 0) return stored;
      const lessons = mergeLessons([...stored, ...changed], Date.now());
      await replaceFile(join(this.folder, ABOUT), toJson(this.repository));
      await replaceFile(join(this.folder, FILE), serialise(lessons));
      return lessons;
    });
  }

  /** Merges the lessons with the fleet's copy on its checkpoint remote, in both directions. */
  async sync(remote: string | null, env: Environment): Promise<void> {
    if (!remote) return;
    const shared = await RemoteFile.open(
      this.repository.checkout,
      remote,
      `refs/story-develop-memory/${this.id}`,
      FILE,
      env,
    );
    for (let pushes = 0; pushes < MAX_PUSHES; pushes++) {
      const found = await shared.fetch();
      const theirs = found ? lessonFileSchema.parse(JSON.parse(found.text)).lessons : [];
      const lessons = theirs.length > 0 ? await this.update(() => theirs) : await this.read();
      const text = serialise(lessons);
      if (lessons.length === 0 || text.trim() === found?.text) return;
      if (await shared.push({ text, message: "Lessons" }, found?.sha)) return;
    }
    throw new UnreachableError("The lessons keep changing on the checkpoint remote.");
  }
}

/** A lesson on each line. */
function serialise(lessons: readonly Lesson[]): string {
  return `{"format":1,"lessons":[\n${lessons.map((lesson) => JSON.stringify(lesson)).join(",\n")}\n]}\n`;
}
