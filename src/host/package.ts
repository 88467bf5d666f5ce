import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const ROOT = dirname(createRequire(import.meta.url).resolve("story-develop/package.json"));

/** A file that ships with the package, whether this module runs from `src/`, from `dist/` or from a bundle. */
export function packageFile(path: string): string {
  return join(ROOT, path);
}
