import { readFile } from "node:fs/promises";
import { join } from "node:path";

const ABSENT = new Set(["ENOENT", "ENOTDIR", "EISDIR", "ENAMETOOLONG"]);

export class Shelf {
  #root: string;

  constructor(root: string) {
    this.#root = root;
  }

  async read(team: string, name: string): Promise<string | undefined> {
    try {
      return await readFile(join(this.#root, team, name), "utf8");
    } catch (error) {
      if (ABSENT.has((error as NodeJS.ErrnoException).code ?? "")) return undefined;
      throw error;
    }
  }
}
