import { join } from "node:path";
import { modelAccess } from "../adapters/engines/index.js";
import { missingToken, openForge } from "../adapters/forges/index.js";
import { projectLayer, SETTINGS_FILES } from "../adapters/git/base-commit.js";
import { Checkout } from "../adapters/git/checkout.js";
import { CommitFiles } from "../adapters/git/commit-files.js";
import { hostFilePath, MAX_CONFIG_BYTES, readHostConfig } from "../adapters/host/config.js";
import { exists } from "../adapters/host/files.js";
import { findProgram } from "../adapters/host/programs.js";
import { replaceFile } from "../adapters/host/replace-file.js";
import { readTextFile } from "../adapters/host/text-file.js";
import { findBase, reachRemote, UNKNOWN_FORGE } from "../adapters/remote.js";
import { TOOLS, type Tool } from "../domain/agents.js";
import type { Environment } from "../domain/environment.js";
import { messageOf } from "../domain/errors.js";
import { type HostChoices, projectFile, SUGGESTED_MODELS, withHostChoices } from "../domain/first-config.js";
import { draftGate } from "../domain/gate/check-set.js";
import { describeCommand } from "../domain/gate/checks.js";
import { detect, ecosystemsIn } from "../domain/gate/ecosystems/index.js";
import { type Layer, resolveSettings } from "../domain/settings/resolve.js";
import { oneLine } from "../domain/text.js";
import { flagsLayer, type SettingsOptions } from "./request.js";
import { repoAt } from "./source.js";

export interface InitOptions extends SettingsOptions {
  repo?: string | undefined;
  /** Asks a person. An empty answer takes the suggestion, and so does having nobody to ask. */
  ask?(question: string, suggestion: string): Promise<string>;
}

export interface InitReport {
  repo: string;
  ecosystems: string[];
  /** As "name: command". */
  checks: string[];
  forge: string | null;
  logged_in: Tool[];
  /** The files that it made or added to. Nothing that was in one is changed. */
  written: string[];
  /** What is left for the operator to do. */
  todo: string[];
}

interface InitContext {
  env: Environment;
  checkout: Checkout;
  host: Layer;
  report: InitReport;
  ask(question: string, suggestion: string): Promise<string>;
}

/** Looks at a checkout and this host, and writes what a first run lacks. It is safe to repeat. */
export async function init(options: InitOptions, env: Environment): Promise<InitReport> {
  const repo = await repoAt(options.repo, env);
  const path = hostFilePath(options.config, env);
  const host: Layer = (await exists(path))
    ? await readHostConfig(path, env)
    : { kind: "host", source: path, values: {} };
  resolveSettings([flagsLayer(options.settings), host]);
  const report: InitReport = { repo, ecosystems: [], checks: [], forge: null, logged_in: [], written: [], todo: [] };
  const ask = async (question: string, suggestion: string) =>
    (await options.ask?.(question, suggestion))?.trim() || suggestion;
  const context = { env, checkout: new Checkout(repo, env), host, report, ask };
  await initProject(context);
  await initHost(context, options);
  return report;
}

async function initProject({ env, checkout, host, report, ask }: InitContext): Promise<void> {
  const remote = await reachRemote(checkout, env, { openPr: false });
  const { ref, origin } = remote;
  report.forge = ref && `${ref.kind} ${ref.owner}/${ref.repo}`;
  if (ref && !(await openForge(ref, env))) report.todo.push(missingToken(ref).message);
  if (origin && !ref) report.todo.push(UNKNOWN_FORGE);

  // A private origin cannot be fetched from until there is a token.
  const base = await findBase(checkout, remote, null).catch(() => checkout.localBase(null));
  const files = await CommitFiles.of(checkout.git, base.sha);
  const project = await projectLayer(files, checkout);
  const { setup, checks } = draftGate(resolveSettings([project, host]), await detect(files));
  report.ecosystems = ecosystemsIn(files).ecosystems;
  const detected = [
    ...setup.commands.map((command) => `setup: ${describeCommand(command)}`),
    ...checks.flatMap(({ name, commands, needs }) =>
      [...commands, ...needs.flatMap(({ dir, ways: [way] }) => (way ? { dir, line: way.line } : []))].map(
        (command) => `${name}: ${describeCommand(command)}`,
      ),
    ),
  ].map(oneLine);

  const lacking = new Map(
    checks.map(({ name, required, needs }) => [
      name as string,
      needs.flatMap(({ ways, optional, project }) => (required && ways.length === 0 && !optional ? project : [])),
    ]),
  );
  const absent = [...lacking].flatMap(([name, projects]) => (projects.length > 0 ? name : []));
  report.checks = detected;
  const isThere = await Promise.all(
    SETTINGS_FILES.map(async (name) => files.has(name) || exists(join(checkout.path, name))),
  );
  if (isThere.includes(true)) {
    for (const name of absent)
      report.todo.push(`Declare the ${name} check in ${project.source}, or turn it off there.`);
    return;
  }
  const commands: Record<string, string> = {};
  const linesOf = (name: string) => detected.filter((line) => line.startsWith(`${name}:`));
  for (const name of new Set([...absent, ...(checks.some((check) => check.name === "test") ? [] : ["test"])])) {
    const where = linesOf(name).length > 0 ? ` for ${lacking.get(name)?.join(" or ")}` : "";
    const line = await ask(
      `No ${name} command was found${where}. Which one is it${where && ", for the whole repo"}?`,
      "none",
    );
    if (line !== "none") commands[name] = line;
  }
  const off = absent.filter((name) => !commands[name]);
  const path = join(checkout.path, SETTINGS_FILES[0]);
  if (off.length > 0) report.todo.push(`With no command, these checks are turned off: ${off.join(", ")}. See ${path}.`);
  for (const name of off.filter((each) => linesOf(each).length > 0))
    report.todo.push(
      `${name} is off in every project, because ${lacking.get(name)?.join(" and ")} has none. To keep the others', declare it. Found: ${linesOf(name).join("; ")}`,
    );
  const kept = detected.filter((line) => !absent.flatMap(linesOf).includes(line));
  report.checks = [...kept, ...Object.entries(commands).map(([name, line]) => `${name}: ${line}`)];
  await replaceFile(path, projectFile({ detected: kept, commands, off }));
  report.written.push(path);
}

async function initHost(
  { env, host, report, ask }: InitContext,
  { settings: given = {} }: SettingsOptions,
): Promise<void> {
  const { settings } = resolveSettings([host]);
  const lacking: string[] = [];
  for (const tool of TOOLS)
    await modelAccess(tool, env).then(
      () => report.logged_in.push(tool),
      (error: unknown) => lacking.push(messageOf(error).replace(/, or put every role.*/, ".")),
    );
  if (report.logged_in.length === 0)
    report.todo.push(`${lacking.join(" ")} One of the two is enough. Then run init again.`);
  const only = given.onlyTool ?? settings.onlyTool ?? (report.logged_in.length === 1 ? report.logged_in[0] : undefined);
  const choices: HostChoices = {
    models: {},
    onlyTool: settings.onlyTool ? undefined : only,
    sandbox: settings.sandbox || settings.image ? undefined : (given.sandbox ?? (await sandboxToName(env, report))),
  };
  for (const tool of only ? [only] : TOOLS) {
    if (settings.models[tool]) continue;
    const isUsable = report.logged_in.includes(tool);
    choices.models[tool] =
      given.models?.[tool] ??
      (isUsable ? await ask(`Which model is ${tool} to use?`, SUGGESTED_MODELS[tool]) : SUGGESTED_MODELS[tool]);
  }
  resolveSettings([flagsLayer({ models: choices.models })]);
  if (!(choices.onlyTool ?? choices.sandbox) && Object.keys(choices.models).length === 0) return;

  const isThere = await exists(host.source);
  const text = withHostChoices(isThere ? await readTextFile(host.source, MAX_CONFIG_BYTES) : "", choices);
  if (text === undefined)
    return void report.todo.push(
      `Add these to ${host.source}:\n${withHostChoices("", choices)?.replace(/^#.*\s+/, "")}`,
    );
  await replaceFile(host.source, text);
  report.written.push(host.source);
}

/** Docker is the default wherever it answers, and its image takes minutes to build. */
async function sandboxToName(env: Environment, report: InitReport): Promise<"bwrap" | undefined> {
  const { chooseSandbox } = await import("../adapters/sandboxes/choose.js");
  try {
    await chooseSandbox({ sandbox: null, image: null }, env);
  } catch (error) {
    if (await findProgram("bwrap", env)) return "bwrap";
    report.todo.push(messageOf(error));
  }
  return undefined;
}
