import { listSpellings, REDACTED } from "../lib/secrets.js";

export interface Secret {
  /** What kind of credential it is. This is safe to show. */
  kind: string;
  from: number;
  to: number;
}

/**
 * The interface of a secretlint rule. Rules are called directly, because secretlint's runner keeps a profile of every
 * call, which would leak memory in a long-lived worker.
 */
interface Rule {
  meta: { id: string };
  create(context: object, options: object): { file?(source: object): unknown };
}

/** Loaded when first needed, since most workers never search for a credential. */
async function loadRules(): Promise<Rule[]> {
  const { rules } = await import("@secretlint/secretlint-rule-preset-recommend");
  // The preset's filter is left out, because it lets a comment turn the other rules off.
  return (rules as unknown as Rule[]).filter(({ meta }) => !meta.id.endsWith("filter-comments"));
}

/** Credentials that the preset lacks. A Gitea token looks like a commit hash, so it counts only after "token". */
const PATTERNS: Record<string, RegExp> = {
  "a model vendor's key": /\bsk-(?:ant-[a-z]{3,5}\d\d-|proj-)?(?=[\w-]{0,40}\d)(?=[\w-]{0,40}[A-Z])[\w-]{32,400}/g,
  "a GitHub or GitLab token": /\b(?:gh[pousr]_[A-Za-z0-9]{30,255}|glpat-[\w-]{20,255})/g,
  "a Gitea token": /(?<=token["'`*]{0,3}(?: is)?[ \t]{0,3}[=: ][ \t"'`*]{0,5})[0-9a-f]{40}\b/gi,
  "a bearer token": /(?<=authorization["']?: ?["']?bearer )(?=[\w.~+/-]{0,60}\d)[\w.~+/-]{24,2000}/gi,
  "a private key": /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\s{1,9}[A-Za-z0-9+/=\s]{40,10000}/g,
  "a token in a login":
    /(?<=https?:\/\/(?:[\w.-]{1,100}:)?)[0-9a-f]{40}(?=[:@])|(?<=(?:-u|--user) ["']?[\w.-]{1,100}:)[0-9a-f]{40}\b/g,
};

export const HOST_CREDENTIAL = "a credential of this host";

/** Matches the login of a local service, such as one that a test or a compose file starts. */
const OWN_SERVICE = /@(?:127\.0\.0\.1|[\w-]+)(?::\d+)?(?![\w.-])|:\/\/(\w+):\1@/;
const PLACEHOLDER = /xxxxx|(?:^|[\W_])(?:example|your|test|dummy|fake|changeme|placeholder|pass(?:word)?)(?:[\W_]|$)/i;

function isHarmless(text: string): boolean {
  const [, password, host] = /:\/\/[^\s:]*:(\S*)@([\w.-]*)/.exec(text) ?? [];
  if (password === undefined) return !text.includes("PRIVATE KEY") && PLACEHOLDER.test(text.replace(/^.*?[=:]/, ""));
  return OWN_SERVICE.test(text) || PLACEHOLDER.test(password) || /(?:^|\.)example\.(?:com|org)$/.test(host ?? "");
}

interface Report {
  range: [number, number];
  message: string;
}

/** The credentials in a text: the `known` ones, and whatever has the shape of one. */
export async function findKnownSecrets(text: string, known: readonly string[]): Promise<Secret[]> {
  const found: Secret[] = [];
  for (const secret of listSpellings(known))
    for (let from = text.indexOf(secret); from !== -1; from = text.indexOf(secret, from + secret.length))
      found.push({ kind: HOST_CREDENTIAL, from, to: from + secret.length });
  for (const [kind, pattern] of Object.entries(PATTERNS))
    for (const { 0: match, index } of text.matchAll(pattern))
      if (!isHarmless(match)) found.push({ kind, from: index, to: index + match.length });
  for (const { meta, create } of await loadRules()) {
    const kind = `a credential (${meta.id.replace(/.*rule-/, "")})`;
    function report({ range: [from, end], message }: Report): void {
      // The AWS rule counts the key's length from the start of its variable's name.
      const rest = message === "AWSSecretAccessKey" ? /^["' =:>]*[\w/+]*/.exec(text.slice(end, end + 200)) : null;
      const to = end + (rest?.[0].length ?? 0);
      if (message !== "AWSAccountID" && !isHarmless(text.slice(from, to))) found.push({ kind, from, to });
    }
    const context = { report, createTranslator: () => (id: string) => id, sharedOptions: {} };
    await create(context, { enableIDScanRule: true }).file?.({ content: text, filePath: "text", ext: "" });
  }
  return found.sort((a, b) => a.from - b.from);
}

/** Replaces each credential in a text, so that the rest can be posted. */
export async function maskSecrets(text: string, known: readonly string[]): Promise<string> {
  let [kept, at] = ["", 0];
  for (const { from, to } of await findKnownSecrets(text, known)) {
    if (from >= at) kept += `${text.slice(at, from)}${REDACTED}`;
    at = Math.max(at, to);
  }
  return kept + text.slice(at);
}
