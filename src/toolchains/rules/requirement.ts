import semver from "semver";
import { z } from "zod";
import { getToolchainTool, TOOLCHAIN_NAMES, type ToolchainName } from "./tools.js";

/** A tool that a project needs, and the versions that it accepts. */
export const requirementSchema = z.object({
  tool: z.enum(TOOLCHAIN_NAMES),
  /** In npm's syntax for ranges. */
  range: z.string(),
  /** As the project wrote it. */
  wanted: z.string(),
  /** The file or setting that asks for it. */
  source: z.string(),
  /** A `pin` chooses a version, a `range` limits it, a `hint` is only a preference, and `any` accepts every version. */
  kind: z.enum(["pin", "range", "hint", "any"]),
});
export type Requirement = z.infer<typeof requirementSchema>;

const NODE_LTS = ["argon", "boron", "carbon", "dubnium", "erbium", "fermium", "gallium", "hydrogen", "iron", "jod"];
const FIRST_NODE_LTS = 4;
const NEWEST = /^(?:latest|stable|node|current|default|lts|lts[/-]\*|\*)$/i;

export function requireAnyVersion(tool: ToolchainName, source: string): Requirement {
  return { tool, range: "*", wanted: "", source, kind: "any" };
}

/** Gives no requirement for a range that is missing or invalid. */
export function requireVersionRange(tool: ToolchainName, range: string | undefined, source: string): Requirement[] {
  return range && semver.validRange(range) ? [{ tool, range, wanted: range, source, kind: "range" }] : [];
}

/** A version as version files write it: `v20`, `3.12.1`, `lts/iron`, `temurin-21.0.2+13`, `stable`. */
export function requirePinnedVersion(tool: ToolchainName, written: string | undefined, source: string): Requirement[] {
  const wanted = written?.trim();
  if (!wanted) return [];
  const pin = (range: string): Requirement[] => [{ tool, range, wanted, source, kind: "pin" }];
  if (NEWEST.test(wanted)) return [{ ...requireAnyVersion(tool, source), wanted }];
  if (/^(?:any|system)$/.test(wanted) || readRustChannel({ tool, wanted })) return pin("*");
  const codename = [...NODE_LTS, "krypton"].indexOf(wanted.toLowerCase().replace(/^lts[/-]/, ""));
  if (tool === "node" && codename !== -1) return pin(String(FIRST_NODE_LTS + 2 * codename));
  // Every vendor numbers its JDK's updates in its own way, so only the feature release counts.
  const number = tool === "java" ? /(?:^|-)(?:1\.)?(\d+)/.exec(wanted)?.[1] : undefined;
  const range = number ?? (semver.validRange(wanted) ? wanted : /^\D*(\d+(?:\.\d+){1,2})/.exec(wanted)?.[1]);
  return range ? pin(range.replace(/^v|\+.*/g, "")) : [];
}

/** `nightly` or `beta`, perhaps with a date. */
export function readRustChannel({ tool, wanted }: Pick<Requirement, "tool" | "wanted">): string | undefined {
  return tool === "rust" ? /^(?:nightly|beta)(?:-\d{4}-\d\d-\d\d)?/.exec(wanted)?.[0] : undefined;
}

/** Python's version specifiers (PEP 440), or Poetry's, as a range. Excluded versions are old ones, and are ignored. */
export function convertPythonRange(specifiers: string): string {
  const bounds = specifiers.split(",").flatMap((specifier) => {
    const [, operator = "", version = ""] = /^\s*([<>=!~^]*)\s*(\d+(?:\.\d+){0,2})/.exec(specifier) ?? [];
    const full = semver.coerce(version)?.version;
    if (!full || operator === "!=") return [];
    if (operator === "~=") return version.split(".").length === 3 ? `~${full}` : `^${full}`;
    return /^[<>]/.test(operator) ? operator + full : operator.replace(/^=+/, "") + version;
  });
  return bounds.join(" ");
}

/** Chooses one requirement for each tool: the first pin, else the overlap of the ranges, else a hint. */
export function combineRequirements(all: readonly Requirement[]): Requirement[] {
  return TOOLCHAIN_NAMES.flatMap((tool) => {
    const own = all.filter((each) => each.tool === tool);
    const [first, ...others] = own.filter(({ kind }) => kind === "range");
    const narrowed = first && others.reduce(narrow, first);
    return (
      own.find(({ kind }) => kind === "pin") ?? narrowed ?? own.find(({ kind }) => kind === "hint") ?? own[0] ?? []
    );
  });
}

function narrow(one: Requirement, other: Requirement): Requirement {
  if (semver.subset(one.range, other.range) || !semver.intersects(one.range, other.range)) return one;
  if (semver.subset(other.range, one.range)) return other;
  const sets = (range: string) => new semver.Range(range).set.map((comparators) => comparators.join(" "));
  const range = sets(one.range)
    .flatMap((set) => sets(other.range).map((otherSet) => `${set} ${otherSet}`))
    .join(" || ");
  return { ...one, range, wanted: `${one.wanted} and ${other.wanted}`, source: `${one.source}, with ${other.source},` };
}

/** The version in what a probe printed, or in a folder's name. A nightly Rust keeps its channel. */
export function readVersion(tool: ToolchainName, text: string): string | undefined {
  const version = semver.coerce(tool === "java" ? text.replace(/\b1\.(?=[5-8]\.)/, "") : text)?.version;
  const channel = tool === "rust" ? /\d-(nightly|beta)/.exec(text)?.[1] : undefined;
  return version && channel ? `${version}-${channel}` : version;
}

export function satisfies(version: string, requirement: Requirement): boolean {
  const channel = readRustChannel(requirement)?.split("-")[0];
  if (channel) return version.endsWith(`-${channel}`);
  return semver.satisfies(version.replace(/-.*/, ""), requirement.range);
}

/** Widens a pin to its series, for when the exact version is not available. Undefined if it is that wide already. */
export function widenToSeries(requirement: Requirement): Requirement | undefined {
  const { series } = getToolchainTool(requirement.tool);
  const numbers = /^\d+(?:\.\d+)+$/.test(requirement.range) ? requirement.range.split(".") : [];
  return numbers.length > series ? { ...requirement, range: numbers.slice(0, series).join(".") } : undefined;
}

/**
 * Whether a version may be used when the required one is not available. It may for a hint, and when it is newer than a
 * range, since `engines` is often out of date.
 */
export function isLastResort(version: string, { kind, range }: Requirement): boolean {
  return kind === "hint" || (kind === "range" && semver.gtr(version, range));
}

/** Picks the newest acceptable version up to the tool's usual series, else the newest of the first series above it. */
export function pickVersion(versions: readonly string[], requirement: Requirement): string | undefined {
  const { usual, series } = getToolchainTool(requirement.tool);
  const usable = versions.filter((each) => semver.valid(each) && satisfies(each, requirement)).sort(semver.compare);
  const next = usable[0]?.split(".").slice(0, series).join(".");
  if (!usual || !next) return usable.at(-1);
  return semver.maxSatisfying(usable, `<=${usual}`) ?? semver.maxSatisfying(usable, next) ?? usable[0];
}

export function describeRequirement({ tool, wanted }: Requirement): string {
  return `${tool} ${wanted}`.trim();
}
