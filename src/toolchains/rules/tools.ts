/** A program whose version a project can choose. */
interface ToolchainTool {
  /** Prints its version, and fails if it cannot work. */
  probe: string;
  /** How many leading numbers two versions must share to be interchangeable. */
  series: 1 | 2;
  /** Of the versions that a range allows, the nearest to this one is installed. */
  usual?: string;
  /** Its other names in `.tool-versions` and `mise.toml`. */
  aliases?: string[];
  /** Other tools run on it, so it is provided first. */
  runtime?: true;
}

const simple = (program: string): ToolchainTool => ({ probe: `${program} --version`, series: 1 });

const TOOLCHAIN_TOOLS = {
  node: { probe: "node --version", series: 1, usual: "22", aliases: ["nodejs"], runtime: true },
  // Debian packages ensurepip separately, and without it Python cannot create a virtual environment.
  python: { probe: "python3 -c 'import ensurepip' && python3 --version", series: 2, usual: "3.12", runtime: true },
  go: { probe: "GOTOOLCHAIN=local go version", series: 2, aliases: ["golang"], runtime: true },
  rust: { probe: "cargo --version >/dev/null && rustc --version", series: 2, runtime: true },
  java: { probe: "javac -version 2>&1 | grep ^javac", series: 1, usual: "21", runtime: true },
  npm: simple("npm"),
  pnpm: simple("pnpm"),
  yarn: simple("yarn"),
  bun: simple("bun"),
  uv: simple("uv"),
  poetry: simple("poetry"),
  tox: simple("tox"),
  ruff: simple("ruff"),
  black: simple("black"),
  flake8: simple("flake8"),
  mypy: simple("mypy"),
  maven: { probe: "mvn --batch-mode --version | grep 'Apache Maven'", series: 1, usual: "3" },
  gradle: { probe: "gradle --version | grep ^Gradle", series: 1, usual: "8" },
  just: simple("just"),
  make: simple("make"),
} satisfies Record<string, ToolchainTool>;

export type ToolchainName = keyof typeof TOOLCHAIN_TOOLS;
export const TOOLCHAIN_NAMES = Object.keys(TOOLCHAIN_TOOLS) as [ToolchainName, ...ToolchainName[]];

export function getToolchainTool(name: ToolchainName): ToolchainTool {
  return TOOLCHAIN_TOOLS[name];
}

export function findToolchainName(written: string): ToolchainName | undefined {
  return TOOLCHAIN_NAMES.find((name) => name === written || getToolchainTool(name).aliases?.includes(written));
}
