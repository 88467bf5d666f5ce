import { getFileName, type Tree } from "../../lib/file-tree.js";
import { getMapping, parseManifestText } from "../../lib/manifests.js";

/** A git repository that a project installs a dependency from. */
export interface GitAddress {
  /** As the project wrote it, without a login or a revision. */
  url: string;
  /** Includes the port, if there is one. */
  host: string;
  /** Without `.git`. */
  path: string;
}

const MAX_GIT_DEPENDENCIES = 50;
const MAX_MANIFESTS = 200;

const MANIFEST =
  /^(?:package(?:-lock)?\.json|pnpm-lock\.yaml|(?:yarn|uv|poetry|Cargo)\.lock|(?:pyproject|Cargo)\.toml|setup\.cfg|.*requirements.*\.txt|go\.mod)$/;
const NOT_INSTALLED = /(?:^|\/)(?:node_modules|vendor|fixtures?|testdata|examples?|docs?)\//;
const DEPENDENCY_KEYS = ["dependencies", "devDependencies", "optionalDependencies"];
const ADDRESS = /(?:\bgit\+(?=(?:https?|ssh):)|\bgit *= *"|^ +repo: |\b(?=git:\/\/))([^\s"',;#?}]+)/gm;

/** Accepts `https://host/a/b.git`, `ssh://git@host/a/b` and `git@host:a/b`. */
export function parseGitAddress(written: string): GitAddress | undefined {
  const [, scheme = "", user = "", host = "", separator, rest = ""] =
    /^((?:https?|ssh|git):\/\/)?([^/@]+@)?(\w[\w.-]*(?::\d+(?=\/))?)([:/])([\w~][\w.~/-]*)/.exec(written) ?? [];
  if (!host || (!scheme && !user) || rest.includes("..")) return undefined;
  const path = rest.replace(/(?:\.git)?\/*$/, "");
  const login = scheme.startsWith("http") ? "" : user;
  // npm writes `ssh://git@host:a/b`, which git does not accept.
  return { url: `${separator === ":" ? "" : scheme}${login}${host}${separator}${rest}`, host, path };
}

/**
 * Lists the git repositories in a commit's manifests and lock files. `isPrivateModule` selects the Go modules that no
 * proxy serves.
 */
export async function findGitDependencies(tree: Tree, isPrivateModule: (module: string) => boolean): Promise<string[]> {
  const written: string[] = [];
  const manifests = tree.paths.filter((path) => MANIFEST.test(getFileName(path)) && !NOT_INSTALLED.test(path));
  for (const path of manifests.slice(0, MAX_MANIFESTS)) {
    const text = (await tree.text(path)) ?? "";
    if (getFileName(path) === "package.json") written.push(...readNpmAddresses(text));
    else if (getFileName(path) === "go.mod") written.push(...readGoAddresses(text, isPrivateModule));
    else written.push(...readOtherAddresses(text));
  }
  const addresses = written.flatMap((each) => parseGitAddress(each) ?? []);
  const unique = new Map(addresses.toReversed().map(({ host, path, url }) => [`${host}/${path}`, url]));
  return [...unique.values()].toReversed().slice(0, MAX_GIT_DEPENDENCIES);
}

function readOtherAddresses(text: string): string[] {
  // A project's own home page and funding links look like dependencies, so those lines are dropped, as are comments.
  const dependencies = text.replace(/^\s*(?:#|"url":|repository ?=).*/gim, "");
  return [...dependencies.matchAll(ADDRESS)].map(([, url = ""]) => url);
}

function readNpmAddresses(text: string): string[] {
  const manifest = parseManifestText(text, "json");
  return DEPENDENCY_KEYS.flatMap((key) => Object.values(getMapping(manifest, key)).map(String)).flatMap((spec) => {
    const [, site = "github", repo] = /^(?:(github|gitlab|bitbucket):)?(\w[\w.-]*\/[\w.-]+)(?:#|$)/.exec(spec) ?? [];
    if (repo) return `https://${site}.${site === "bitbucket" ? "org" : "com"}/${repo}.git`;
    return /^git[+:@]|\.git(?:#|$)|^https:\/\/github\.com\/[^/]+\/[^/]+$/.test(spec) ? spec.replace(/^git\+/, "") : [];
  });
}

/** Go fetches directly with git from these hosts, and for a path that contains `.git`. */
function readGoAddresses(text: string, isPrivateModule: (module: string) => boolean): string[] {
  return [...text.matchAll(/([\w.~/-]+) v\d/g)].flatMap(([, module = ""]) => {
    const root = /^(?:(?:github\.com|bitbucket\.org)\/[^/]+\/[^/]+|.+?\.git(?=\/|$))/.exec(module)?.[0];
    return root && isPrivateModule(module) ? `https://${root}` : [];
  });
}
