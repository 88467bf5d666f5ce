import type { Severity } from "../../engines/rules/agents.js";
import type { ToolFinding } from "./result.js";

// Reads findings from tools' ordinary text output, so that a repo's own scripts need no change.

const FILE = String.raw`(?<file>[^\s:(][^:(\n]{0,300}?\.\w{1,8})`;

const FORMATS: readonly RegExp[] = [
  // tsc
  String.raw`^${FILE}(?:\((?<line>\d+),\d+\):|:(?<line2>\d+):\d+ -) (?<level>error) (?<rule>TS\d+): (?<message>.+)`,
  // pyright
  String.raw`^ {2}${FILE}:(?<line>\d+):\d+ - (?<level>error|warning): (?<message>.+)`,
  // Biome
  String.raw`^${FILE}:(?<line>\d+):\d+ (?<rule>lint\/\S+).*\n\n +\S (?<message>.+)`,
  // Checkstyle, under Maven and Gradle
  String.raw`^(?:\[ant:checkstyle\] )?\[(?<level>ERROR|WARN)(?:ING)?\] ${FILE}:\[?(?<line>\d+)(?:[:,]\d+)?[\]:] (?<message>.+)`,
  // bandit
  String.raw`^>> Issue: \[(?<rule>\w+)\S*\] (?<message>.+)\n +Severity: (?<level>\w+).*\n(?:.*\n){0,3}? +Location: ${FILE}:(?<line>\d+)`,
  // rustc, clippy and ruff, in full
  String.raw`^(?:(?<level>error|warning)(?:\[(?<rule>[\w:-]+)\])?:|(?<rule2>[A-Z]+\d+|[a-z]+(?:-[a-z]+)+):?) (?:\[\*\] )?(?<message>.+)\n +--> ${FILE}:(?<line>\d+)`,
  // go vet, mypy, ruff and clippy in short, and every tool that writes like a compiler
  String.raw`^(?:vet: )?${FILE}:(?<line>\d+):(?:\d+:)? (?!note:)(?:(?<level>error|warning)(?:\[(?<rule>[\w:-]+)\])?: |(?<rule2>[A-Z]+\d+):? )?(?:\[\*\] )?(?<message>.+)`,
].map((format) => new RegExp(format, "gm"));

export function toSeverity(level: string | undefined): Severity {
  if (/^(?:critical|high)$/i.test(level ?? "")) return "critical";
  return /^(?:warn(?:ing)?|low|note|info|none)$/i.test(level ?? "") ? "minor" : "major";
}

export function readTextReport(output: string): ToolFinding[] {
  // Long lines are cut. No finding is this long, and a line of a minified file would make the patterns very slow.
  const text = output.replace(/^(.{1000}).+/gm, "$1");
  const findings = FORMATS.flatMap((format) =>
    [...text.matchAll(format)].map(
      ({ groups = {} }): ToolFinding => ({
        rule: groups.rule ?? groups.rule2 ?? "",
        file: groups.file ?? "",
        line: Number(groups.line ?? groups.line2),
        message: groups.message ?? "",
        severity: toSeverity(groups.level),
      }),
    ),
  );
  return [...findings, ...readEslintStylish(text)];
}

/** ESLint's default format has a file's path on one line, and its findings on the lines below. */
function readEslintStylish(text: string): ToolFinding[] {
  const findings: ToolFinding[] = [];
  let file = "";
  for (const row of text.split("\n")) {
    const [, line, level, rest] = /^ +(\d+):\d+ +(error|warning) +(.+)/.exec(row) ?? [];
    if (rest === undefined) {
      if (/^\S/.test(row)) file = row.trim();
      continue;
    }
    const [message = "", rule = ""] = rest.trim().split(/ {2,}/);
    findings.push({ rule, file, line: Number(line), message, severity: toSeverity(level) });
  }
  return findings;
}
