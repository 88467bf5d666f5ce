import { createRequire } from "node:module";

/** A file of an installed package; undefined where npm left that package out. */
export function installedFile(specifier: string): string | undefined {
  try {
    return createRequire(import.meta.url).resolve(specifier);
  } catch {
    return undefined;
  }
}
