import semver from "semver";
import { z } from "zod";
import { TOOLCHAIN_NAMES, type ToolchainName, toolchainTool } from "./tools.js";

/** A tool that a project needs, and the versions of it that will do. */
export const requirementSchema = z.object({
  tool: z.enum(TOOLCHAIN_NAMES),
  /** In npm's syntax for ranges. */
  range: z.string(),
  /** As the project wrote it. */
  wanted: z.string(),
  /** The file or setting that asks for it. */
  source: z.string(),
  /** A `pin` chooses a version, a `range` bounds it, a `hint` can be done without, and `any` says that the tool is used. */
  kind: z.enum(["pin", "range", "hint", "any"]),
});
export type Requirement = z.infer<typeof requirementSchema>;

const NODE_LTS = ["argon", "boron", "carbon", "dubnium", "erbium", "fermium", "gallium", "hydrogen", "iron", "jod"];
const FIRST_NODE_LTS = 4;
const NEWEST = /^(?:latest|stable|node|current|default|lts|lts[/-]\*|\*)$/i;

export function anyVersion(tool: ToolchainName, source: string): Requirement {
  return { tool, range: "*", wanted: "", source, kind: "any" };
}

/** Nothing for a range that is missing or cannot be read. */
export function versionRange(tool: ToolchainName, range: string | undefined, source: string): Requirement[] {
  return range && semver.validRange(range) ? [{ tool, range, wanted: range, source, kind: "range" }] : [];
}

/** A version as version files write it: `v20`, `3.12.1`, `lts/iron`, `temurin-21.0.2+13`, `stable`. */
export function pinnedVersion(tool: ToolchainName, written: string | undefined, source: string): Requirement[] {
  const wanted = written?.trim();
  if (!wanted) return [];
  const pin = (range: string): Requirement[] => [{ tool, range, wanted, source, kind: "pin" }];
  if (NEWEST.test(wanted)) return [{ ...anyVersion(tool, source), wanted }];
  if (/^(?:any|system)$/.test(wanted) || rustChannel({ tool, wanted })) return pin("*");
  const codename = [...NODE_LTS, "krypton"].indexOf(wanted.toLowerCase().replace(/^lts[/-]/, ""));
  if (tool === "node" && codename !== -1) return pin(String(FIRST_NODE_LTS + 2 * codename));
  // Every vendor numbers its JDK's updates in its own way, so only the feature release counts.
  const number = tool === "java" ? /(?:^|-)(?:1\.)?(\d+)/.exec(wanted)?.[1] : undefined;
  const range = number ?? (semver.validRange(wanted) ? wanted : /^\D*(\d+(?:\.\d+){1,2})/.exec(wanted)?.[1]);
  return range ? pin(range.replace(/^v|\+.*/g, "")) : [];
}

/** `nightly` or `beta`, perhaps with a date. */
export function rustChannel({ tool, wanted }: Pick<Requirement, "tool" | "wanted">): string | undefined {
  return tool === "rust" ? /^(?:nightly|beta)(?:-\d{4}-\d\d-\d\d)?/.exec(wanted)?.[0] : undefined;
}

/** Python's version specifiers (PEP 440), or Poetry's, as a range. Excluded versions are old ones, and are ignored. */
export function pythonRange(specifiers: string): string {
  const bounds = specifiers.split(",").flatMap((specifier) => {
    const [, operator = "", version = ""] = /^\s*([<>=!~^]*)\s*(\d+(?:\.\d+){0,2})/.exec(specifier) ?? [];
    const full = semver.coerce(version)?.version;
    if (!full || operator === "!=") return [];
    if (operator === "~=") return version.split(".").length === 3 ? `~${full}` : `^${full}`;
    return /^[<>]/.test(operator) ? operator + full : operator.replace(/^=+/, "") + version;
  });
  return bounds.join(" ");
}

/** One requirement for each tool: the first pin, else all of its ranges that agree with the first, else a hint. */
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
  const channel = rustChannel(requirement)?.split("-")[0];
  if (channel) return version.endsWith(`-${channel}`);
  return semver.satisfies(version.replace(/-.*/, ""), requirement.range);
}

/** The versions that can stand in for a pinned one which cannot be had. Undefined if there are no others. */
export function sameSeries(requirement: Requirement): Requirement | undefined {
  const { series } = toolchainTool(requirement.tool);
  const numbers = /^\d+(?:\.\d+)+$/.test(requirement.range) ? requirement.range.split(".") : [];
  return numbers.length > series ? { ...requirement, range: numbers.slice(0, series).join(".") } : undefined;
}

/** Whether a version will do if no other can be had: for a hint, or for a range that it has outgrown, as `engines` often is. */
export function isLastResort(version: string, { kind, range }: Requirement): boolean {
  return kind === "hint" || (kind === "range" && semver.gtr(version, range));
}

/** Of the versions that will do, the newest up to the tool's usual series, else the newest of the next series. */
export function pickVersion(versions: readonly string[], requirement: Requirement): string | undefined {
  const { usual, series } = toolchainTool(requirement.tool);
  const usable = versions.filter((each) => semver.valid(each) && satisfies(each, requirement)).sort(semver.compare);
  const next = usable[0]?.split(".").slice(0, series).join(".");
  if (!usual || !next) return usable.at(-1);
  return semver.maxSatisfying(usable, `<=${usual}`) ?? semver.maxSatisfying(usable, next) ?? usable[0];
}

export function describeRequirement({ tool, wanted }: Requirement): string {
  return `${tool} ${wanted}`.trim();
}
