import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { quote } from "shell-quote";
import { digest } from "../../lib/digest.js";
import type { RunContext } from "../../run/context.js";
import { CONDA_FORGE, CONDA_HOST, type Conda } from "../../toolchains/conda.js";
import { type Batch, runScript } from "../run-commands.js";

/** Runs the micromamba in the run's Docker image, so that the host needs none. It runs outside the repo's tree. */
export function createImageConda(context: RunContext): Conda {
  const micromamba = (command: string, args: string[]) =>
    `MAMBA_ROOT_PREFIX="$HOME/conda" micromamba ${quote([command, "--no-rc", ...CONDA_FORGE, ...args])}`;

  async function run(line: string, mounts: Batch["mounts"] = []): Promise<string> {
    const { passed, tail, output } = await runScript(context, `cd /tmp && ${line}`, {
      name: `conda_${digest([line], 8)}`,
      timeoutSeconds: context.plan.settings.setupTimeout,
      mounts,
      hosts: [CONDA_HOST],
    });
    if (!passed) throw new Error(`the image's micromamba failed: ${tail.trim().slice(-300)}`);
    return output;
  }

  return {
    // The full JSON is too long for a job's log, so only its version lines are printed.
    search(name) {
      const search = `${micromamba("search", ["--json", name])} > found`;
      return run(`if ${search}; then grep '"version"' found | sort -u; else tail found; false; fi`);
    },
    async create(folder, args) {
      // micromamba installs into an existing folder only if it looks like an environment.
      await mkdir(join(folder, "conda-meta"), { recursive: true });
      const line = micromamba("install", ["--prefix", folder, "--always-copy", ...args]);
      await run(line, [{ source: folder, target: folder, writable: true }]);
    },
  };
}
