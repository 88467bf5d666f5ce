import { INSIDE } from "../lib/sandbox-paths.js";
import { parseGitAddress } from "../sandbox/rules/git-dependencies.js";
import type { Sources } from "./registry.js";

/** Points git in the sandbox at the host's copies of a project's git dependencies, however they are spelled. */
export function redirectGitDependencies(urls: readonly string[]): Sources {
  const addresses = urls.flatMap((url) => parseGitAddress(url) ?? []);
  if (addresses.length === 0) return { registries: [] };
  const rules = addresses.flatMap(({ url, host, path }) => {
    const sites = ["https://", "http://", "git://", "ssh://", "ssh://git@"].map((scheme) => `${scheme}${host}/`);
    const spellings = new Set([url.slice(0, url.lastIndexOf(path)), ...sites, `git@${host}:`]);
    return [
      `[url "file://${INSIDE.gitDependencies}/${host}/${path}"]`,
      ...[...spellings].map((site) => `\tinsteadOf = ${site}${path}`),
    ];
  });
  return {
    registries: [],
    homeFiles: { ".gitconfig": `${rules.join("\n")}\n` },
    // Their built-in git clients do not follow `insteadOf`.
    env: { CARGO_NET_GIT_FETCH_WITH_CLI: "true", POETRY_SYSTEM_GIT_CLIENT: "true" },
  };
}
