import semver from "semver";
import { quote } from "shell-quote";
import type { Requirement } from "./requirement.js";

/** How a sandbox installs a tool from where its makers publish it. The programs end up in the folder's `bin`. */
interface InstallCommand {
  line: string;
  from: string;
  /** The name of the ecosystem whose registry has it. */
  ecosystem: string;
}

export function planInstallCommand({ tool, range }: Requirement, folder: string): InstallCommand | undefined {
  const into = quote([folder]);
  const oldest = semver.minVersion(range)?.version ?? "0.0.0";
  switch (tool) {
    case "npm":
    case "pnpm":
    case "yarn":
    case "bun": {
      // Yarn 2 and later are published as another package, which corepack also installs.
      const name = tool === "yarn" && semver.major(oldest) > 1 ? "@yarnpkg/cli-dist" : tool;
      const line = `npm install --global --prefix ${into} --ignore-scripts=false --no-audit --no-fund ${quote([`${name}@${range}`])}`;
      return { line, from: "npm", ecosystem: "Node" };
    }
    case "uv":
    case "poetry":
    case "tox":
    case "ruff":
    case "black":
    case "flake8":
    case "mypy": {
      const version = /^[\d.]+$/.test(range) ? `==${range}.*` : `>=${oldest}`;
      // Only the tool is linked into `bin`, so that its environment's `python3` does not hide the project's.
      const line = `python3 -m venv ${into}/env && ${into}/env/bin/pip install --quiet ${quote([tool + version])} && mkdir ${into}/bin && ln -s ${into}/env/bin/${tool}* ${into}/bin/`;
      return { line, from: "PyPI", ecosystem: "Python" };
    }
    case "go": {
      // Go has fetched its own toolchains since 1.21.
      if (semver.lt(oldest, "1.21.0")) return undefined;
      const fetch = `GOTOOLCHAIN=go${oldest} GOMODCACHE=${into}/modules GOFLAGS=-modcacherw GOROOT= go env GOROOT`;
      const line = `root=$(${fetch}) && cp -RL "$root/." ${into} && rm -rf ${into}/modules`;
      return { line, from: "the Go proxy", ecosystem: "Go" };
    }
    default:
      return undefined;
  }
}
