/** The files of one commit. Paths are from the repo's root. */
export interface Tree {
  readonly paths: readonly string[];
  has(path: string): boolean;
  /** Undefined for a file that is missing, binary or too large to read. */
  text(path: string): Promise<string | undefined>;
}

export function joinPath(dir: string, name: string): string {
  return dir ? `${dir}/${name}` : name;
}

export function getFolder(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")));
}

export function getFileName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function isUnder(path: string, dir: string): boolean {
  return dir === "" || path === dir || path.startsWith(`${dir}/`);
}
