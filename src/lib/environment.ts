/** The variables that a run works with: the submitting command's, or an external worker's own. */
export type Environment = Readonly<Record<string, string | undefined>>;

/** What any program needs to start and to trust the host's certificates. None is a credential. */
const BASIC =
  /^(?:PATH|HOME|USER|LOGNAME|TMPDIR|LANG|LC_\w+|XDG_\w+|SSL_CERT_(?:FILE|DIR)|NODE_EXTRA_CA_CERTS|(?:REQUESTS|CURL)_CA_BUNDLE)$/;

const PROXY = /^(?:HTTPS?|ALL|NO)_PROXY$/i;

/** The variables that a repo's own .npmrc may name. If it could name any, it could read any secret of the host. */
export const NPM_TOKEN_NAME = /^(?:\w*NPM_\w*TOKEN|NODE_AUTH_TOKEN)$/;

/** Each engine and each forge lists its own variables, so those are not here. */
const FOR_RUNS = [
  // How an agent CLI reaches the system keyring.
  /^DBUS_SESSION_BUS_ADDRESS$/,
  // What `gh` reads when git calls it as a credential helper.
  /^(?:GITHUB_TOKEN|GH_(?:TOKEN|CONFIG_DIR))$/,
  /^GIT_(?:(?:AUTHOR|COMMITTER)_(?:NAME|EMAIL)|CONFIG_(?:GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_\d+|VALUE_\d+)|SSH\w*|SSL_\w+|ASKPASS|EXEC_PATH)$/,
  /^(?:EMAIL|SSH_AUTH_SOCK|GNUPGHOME)$/i,
  PROXY,
  /^(?:DOCKER_(?:HOST|CONTEXT|CONFIG)|RUSTUP_HOME|GOROOT|JAVA_HOME|LD_LIBRARY_PATH|TZ|PLAYWRIGHT_DOWNLOAD_HOST)$/,
  // Where version managers keep what they have installed.
  /^(?:(?:NVM|FNM|SDKMAN|MISE_DATA|ASDF_DATA)_DIR|VOLTA_HOME|PYENV_ROOT)$/,
  // Package mirrors, and the tokens for them.
  /^(?:npm_config_(?:registry|(?:user|global)config|cafile|@.+:registry|\/\/.+)|NETRC|CARGO_HOME|CARGO_REGISTRIES_\w+_(?:INDEX|TOKEN))$/i,
  /^(?:PIP_(?:(?:EXTRA_)?INDEX_URL|TRUSTED_HOST|CONFIG_FILE)|UV_(?:(?:DEFAULT_)?INDEX|(?:EXTRA_)?INDEX_URL|CONFIG_FILE))$/,
  /^GO(?:ENV|PROXY|PRIVATE|SUMDB|NOSUMDB|NOPROXY)$/,
  NPM_TOKEN_NAME,
];

function pick(env: Environment, patterns: readonly RegExp[]): Record<string, string> {
  const kept = Object.entries(env).filter(
    ([name, value]) => value !== undefined && patterns.some((pattern) => pattern.test(name)),
  );
  const picked = Object.fromEntries(kept) as Record<string, string>;
  return "PATH" in picked ? { ...picked, PATH: listPathFolders(env).join(":") } : picked;
}

export function pickBasicVariables(env: Environment): Record<string, string> {
  return pick(env, [BASIC]);
}

/** What the embedded service needs to start itself again. None is a credential. */
export function pickServiceVariables(env: Environment): Record<string, string> {
  return pick(env, [BASIC, /^(?:DOCKER_(?:HOST|CONTEXT|CONFIG)|TZ)$/]);
}

/** The part of a command's environment that its run needs, credentials included. */
export function pickRunVariables(env: Environment): Record<string, string> {
  return pick(env, [BASIC, ...FOR_RUNS]);
}

/** The variables that name a company's proxy. */
export function pickProxyVariables(env: Environment): Record<string, string> {
  return pick(env, [PROXY]);
}

/** The named variables, where they are set. */
export function pickNamedVariables(env: Environment, names: readonly string[]): Record<string, string> {
  return pick(
    env,
    names.map((name) => new RegExp(`^${name}$`)),
  );
}

/** Adds the variables of a settings file to an environment, where that leaves them unset or empty. */
export function withDefaults(env: Environment, defaults: Environment): Environment {
  return { ...defaults, ...Object.fromEntries(Object.entries(env).filter(([, value]) => value)) };
}

/** The folders of PATH. A relative one is dropped: git runs in an agent's tree, and would find the agent's programs. */
export function listPathFolders(env: Environment): string[] {
  return [...new Set((env.PATH ?? "").split(":").filter((folder) => folder.startsWith("/")))];
}

/** Whether a variable's value turns a switch on. */
export function isSwitchedOn(value: string | undefined): boolean {
  return /^(?:1|true|yes|on)$/i.test(value?.trim() ?? "");
}
