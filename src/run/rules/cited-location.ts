const LOCATION =
  /^(?:\.\/|\/workspace\/)?(.*?)(?:(?::L?|#L|(?<=\.\w{1,8}) ?\((?:lines? )?)(\d{1,7})|:|(?<=\.\w{1,8})(?:#| ?\()|$)/s;

/** The file and the first line that a finding cites, as in `a.ts:12-14`, `a.ts#L12` or `a.ts (line 12)`. */
export function parseLocation(cited: string): { path: string; line: number | undefined } {
  const [, path = "", line] = LOCATION.exec(cited.trim()) ?? [];
  return { path, line: Number(line) || undefined };
}
