// vitest's global set-up for the Docker tests: a private dockerd, and an image made from this machine's own programs
// and the pinned agent CLIs. Nothing is pulled.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import Docker from "dockerode";
import which from "which";
import { PROGRAM as OPENCODE } from "../../src/engines/opencode/cli.js";
import { eventually } from "./http.js";
import { findProgram, prefixOf, ROOT } from "./programs.js";
import { scratchFolder } from "./world.js";

const TOOLS =
  "bash sh env cat ls mkdir dirname rm mv cp ln touch chmod id sleep head tail grep sed sort tr wc yes uname readlink git".split(
    " ",
  );

export default async function setup(project) {
  const dockerd = findProgram("dockerd");
  if (!dockerd) return undefined;
  const dir = scratchFolder("docker");
  const socketPath = join(dir, "docker.sock");
  writeFileSync(join(dir, "daemon.json"), "{}");
  const prefix = prefixOf("dockerd");
  const log = openSync(join(dir, "log"), "a");
  const daemon = spawn(
    dockerd,
    [
      ...["-H", `unix://${socketPath}`, "--data-root", join(dir, "data"), "--exec-root", join(dir, "run")],
      ...["--pidfile", join(dir, "pid"), "--config-file", join(dir, "daemon.json")],
      ...["--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false"],
      // Debian's docker-init is an absolute link, which leads nowhere in an unpacked package.
      ...(existsSync(join(prefix, "usr/bin/tini-static")) ? ["--init-path", join(prefix, "usr/bin/tini-static")] : []),
    ],
    {
      stdio: ["ignore", log, log],
      env: {
        PATH: `${prefix}/usr/sbin:${prefix}/usr/bin:${prefix}/sbin:/usr/sbin:/usr/bin:/sbin:/bin`,
        LD_LIBRARY_PATH: ["usr/lib", "lib"]
          .flatMap((lib) => ["x86_64", "aarch64"].map((arch) => join(prefix, lib, `${arch}-linux-gnu`)))
          .join(":"),
      },
    },
  );
  async function teardown() {
    if (daemon.exitCode === null && daemon.kill()) await once(daemon, "exit");
    spawn("umount", [join(dir, "run/netns/default")], { stdio: "ignore" }).on("exit", () =>
      rmSync(dir, { recursive: true, force: true }),
    );
  }
  try {
    const docker = new Docker({ socketPath });
    await eventually(() => daemon.exitCode !== null || docker.ping(), "dockerd");
    if (daemon.exitCode !== null)
      throw new Error(`dockerd exited: ${readFileSync(join(dir, "log"), "utf8").slice(-2000)}`);
    await importImage(docker, join(dir, "base"), "story-test-bare");
    await importImage(docker, join(dir, "full"), "story-test", ["claude", "codex"]);
    project.provide("dockerHost", `unix://${socketPath}`);
  } catch (error) {
    await teardown();
    throw error;
  }
  return teardown;
}

export async function importImage(docker, root, repo, agents = []) {
  function add(source, target = source) {
    mkdirSync(dirname(join(root, target)), { recursive: true });
    if (!existsSync(join(root, target)))
      execFileSync("sh", [
        "-c",
        'cp -al "$1" "$2" 2>/dev/null || cp -a "$1" "$2"',
        "add",
        realpathSync(source),
        join(root, target),
      ]);
  }
  function addLibraries(program) {
    for (const library of execFileSync("ldd", [program], { encoding: "utf8" }).match(/(?<=\s)\/\S+/g) ?? [])
      add(library);
  }
  function addProgram(source, name) {
    add(source, `/bin/${name}`);
    addLibraries(source);
  }
  const platform = `linux-${process.arch}`;
  const claude = join(ROOT, `node_modules/@anthropic-ai/claude-code-${platform}/claude`);
  // Any ordinary image has the whole of the C library.
  addLibraries(claude);
  for (const name of TOOLS) addProgram(which.sync(name, { path: "/usr/bin:/bin" }), name);
  addProgram(process.execPath, "node");
  mkdirSync(join(root, "usr"), { recursive: true });
  symlinkSync("/bin", join(root, "usr/bin"));
  function addScript(name, file, ...packages) {
    for (const each of packages) add(join(ROOT, "node_modules", each), `/opt/node_modules/${each}`);
    symlinkSync(`/opt/node_modules/${packages[0]}/${file}`, join(root, "bin", name));
  }
  const installers = {
    claude: () => addProgram(claude, "claude"),
    codex: () => addScript("codex", "bin/codex.js", "@openai/codex", `@openai/codex-${platform}`),
    gemini: () => addScript("gemini", "bundle/gemini.js", "@google/gemini-cli"),
    opencode: () => addProgram(join(ROOT, "node_modules", OPENCODE.pinnedFile), "opencode"),
  };
  for (const name of agents) installers[name]();
  if (agents.length > 0) {
    add("/etc/ssl/certs/ca-certificates.crt");
    if (findProgram("micromamba")) addProgram(findProgram("micromamba"), "micromamba");
    add(dirname(dirname(realpathSync(findProgram("npm")))), "/opt/npm");
    symlinkSync("/opt/npm/bin/npm-cli.js", join(root, "bin/npm"));
  }
  const tar = spawn("tar", ["-C", root, "--exclude=voice", "--owner=0", "--group=0", "--mode=a+rX", "-c", "."], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const progress = await docker.importImage(tar.stdout, { repo, tag: "latest", changes: "ENV PATH=/bin" });
  await new Promise((resolve, reject) =>
    docker.modem.followProgress(progress, (error) => (error ? reject(error) : resolve())),
  );
  rmSync(root, { recursive: true });
}
