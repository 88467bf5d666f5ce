import { rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { execa } from "execa";
import { XMLBuilder } from "fast-xml-parser";
import { exists } from "../host/files.js";
import { getUserHome, getXdgFolder, Home } from "../host/home.js";
import { getPackageFile } from "../host/package.js";
import { findProgram } from "../host/programs.js";
import { replaceFile } from "../host/replace-file.js";
import { digest } from "../lib/digest.js";
import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import { buildServiceEnvironment } from "./environment.js";
import { findExternalTemporal } from "./external.js";

// Makes the system run "story-develop service run" for this user, as a systemd user unit or a launchd agent.

export interface LoginServiceStatus {
  manager: "systemd" | "launchd";
  name: string;
  file: string;
  installed: boolean;
  /** Whether the manager reports it as running. */
  active: boolean;
  /** What is left for the operator to do. */
  todo: string[];
}

interface ServiceDefinition {
  name: string;
  argv: string[];
  env: Record<string, string>;
  /** The log file, for a manager that keeps no log of its own. */
  log: string;
}

interface Manager {
  name: LoginServiceStatus["manager"];
  program: string;
  fileFor(name: string, env: Environment): string;
  render(service: ServiceDefinition): string;
  /** These return arguments for `program`. Starting can take several calls. */
  start(name: string, file: string): string[][];
  stop(name: string): string[];
  isActive(name: string): string[];
}

const LAUNCHD_DOMAIN = `gui/${process.getuid?.()}`;

export const MANAGERS = {
  systemd: {
    name: "systemd",
    program: "systemctl",
    fileFor: (name, env) => join(dirname(getXdgFolder("CONFIG", env)), "systemd/user", `${name}.service`),
    render: renderUnit,
    start: (name) => [["daemon-reload"], ["enable", name], ["restart", name]].map((args) => ["--user", ...args]),
    stop: (name) => ["--user", "disable", "--now", name],
    isActive: (name) => ["--user", "is-active", name],
  },
  launchd: {
    name: "launchd",
    program: "launchctl",
    fileFor: (name, env) => join(getUserHome(env), "Library/LaunchAgents", `${name}.plist`),
    render: renderPlist,
    start: (_, file) => [["bootstrap", LAUNCHD_DOMAIN, file]],
    stop: (name) => ["bootout", `${LAUNCHD_DOMAIN}/${name}`],
    isActive: (name) => ["print", `${LAUNCHD_DOMAIN}/${name}`],
  },
} satisfies Record<string, Manager>;

export class LoginService {
  private readonly manager: Manager = process.platform === "darwin" ? MANAGERS.launchd : MANAGERS.systemd;
  private readonly home: Home;
  private readonly name: string;
  private readonly file: string;

  constructor(private readonly env: Environment) {
    this.home = Home.of(env);
    const isDefaultHome = this.home.path === resolve(getXdgFolder("STATE", env));
    this.name = isDefaultHome ? "story-develop-service" : `story-develop-service-${digest([this.home.path], 8)}`;
    this.file = this.manager.fileFor(this.name, env);
  }

  /** Whether `install` can work on this host. */
  async isAvailable(): Promise<boolean> {
    return !findExternalTemporal(this.env) && (await findProgram(this.manager.program, this.env)) !== undefined;
  }

  /** This is safe to repeat, and must be repeated after Node or story-develop has moved. */
  async install(): Promise<LoginServiceStatus> {
    const { env, home, manager, name, file } = this;
    if (findExternalTemporal(env))
      throw new InputError(
        'An external Temporal server is configured, so there is no embedded service. Have your system run "story-develop worker" or "daemon", with its credentials.',
      );
    await this.call(manager.program, manager.stop(name));
    const variables = buildServiceEnvironment(home, env);
    const argv = [process.execPath, getPackageFile("bin/story-develop.js"), "service", "run"];
    await home.create();
    await replaceFile(file, manager.render({ name, argv, env: variables, log: join(home.service, "launchd.log") }));
    for (const args of manager.start(name, file)) {
      const { failed, said } = await this.call(manager.program, args);
      if (failed)
        throw new InputError(
          `${file} is written, and "${manager.program} ${args.join(" ")}" failed: ${said}. Without ${manager.name}, have "story-develop service run" started at boot some other way.`,
        );
    }
    // Without lingering, a user's units start at their first login and end at their last logout.
    const lingers = manager.name !== "systemd" || !(await this.call("loginctl", ["enable-linger"])).failed;
    const todo = lingers
      ? []
      : ['To have it start at boot, before you log in, run: sudo loginctl enable-linger "$USER"'];
    return { ...(await this.status()), todo };
  }

  /** Open runs continue, but nothing restarts them after a reboot. */
  async uninstall(): Promise<LoginServiceStatus> {
    await this.call(this.manager.program, this.manager.stop(this.name));
    await rm(this.file, { force: true });
    return this.status();
  }

  async status(): Promise<LoginServiceStatus> {
    const { manager, name, file } = this;
    const installed = await exists(file);
    const state = installed ? await this.call(manager.program, manager.isActive(name)) : undefined;
    const active = /^active$|^\s*state = running$/m.test(state?.stdout ?? "");
    const todo = installed && !active ? ["It is not running. To set it up again: story-develop service install"] : [];
    return { manager: manager.name, name, file, installed, active, todo };
  }

  private async call(name: string, args: string[]): Promise<{ failed: boolean; said: string; stdout?: string }> {
    const program = await findProgram(name, this.env);
    if (!program) return { failed: true, said: `${name} is not on PATH` };
    const options = { env: this.env, extendEnv: false, reject: false, stdin: "ignore", timeout: 60_000 } as const;
    const { failed, stdout, stderr, shortMessage } = await execa(program, args, options);
    return { failed, stdout, said: stderr?.trim() || (shortMessage ?? "") };
  }
}

function renderUnit({ argv, env }: ServiceDefinition): string {
  // systemd reads C's escapes in quotes, and expands % everywhere and $ in a command.
  const quote = (word: string) => JSON.stringify(word).replaceAll("%", "%%");
  return `[Unit]
Description=story-develop's embedded service
StartLimitIntervalSec=0

[Service]
ExecStart=${argv.map((word) => quote(word).replaceAll("$", () => "$$")).join(" ")}
${Object.entries(env)
  .map(([name, value]) => `Environment=${quote(`${name}=${value}`)}`)
  .join("\n")}
Restart=always
RestartSec=10
# Turns in progress outlive it.
KillMode=process

[Install]
WantedBy=default.target
`;
}

function renderPlist({ name, argv, env, log }: ServiceDefinition): string {
  const text = (tag: string, value: string) => ({ [tag]: [{ "#text": value }] });
  const dict = (entries: Record<string, object>) => ({
    dict: Object.entries(entries).flatMap(([key, value]) => [text("key", key), value]),
  });
  const agent = dict({
    Label: text("string", name),
    ProgramArguments: { array: argv.map((word) => text("string", word)) },
    EnvironmentVariables: dict(
      Object.fromEntries(Object.entries(env).map(([variable, value]) => [variable, text("string", value)])),
    ),
    StandardErrorPath: text("string", log),
    // Otherwise macOS throttles the CPU and the disk, for turns and checks too.
    ProcessType: text("string", "Interactive"),
    RunAtLoad: { true: [] },
    KeepAlive: { true: [] },
    AbandonProcessGroup: { true: [] },
  });
  const body = new XMLBuilder({ preserveOrder: true, format: true, suppressEmptyNode: true }).build([agent]);
  return `<?xml version="1.0" encoding="UTF-8"?>\n<plist version="1.0">${body}\n</plist>\n`;
}
