import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { digest } from "../../lib/digest.js";
import { shellQuote } from "../../lib/shell.js";
import type { RunContext } from "../../run/context.js";
import { CONDA_FORGE, CONDA_HOST, type Conda } from "../../toolchains/conda.js";
import { type Batch, runBatch } from "../run-commands.js";

/** The micromamba of the run's Docker image, so that the host needs none. It runs outside the repository's tree. */
export function imageConda(context: RunContext): Conda {
  const micromamba = (command: string, args: string[]) =>
    `MAMBA_ROOT_PREFIX="$HOME/conda" micromamba ${[command, "--no-rc", ...CONDA_FORGE, ...args].map(shellQuote).join(" ")}`;

  async function run(line: string, mounts: Batch["mounts"] = []): Promise<string> {
    const { runs, tail, output } = await runBatch(context, {
      name: `conda_${digest([line], 8)}`,
      on: context.plan.base.sha,
      commands: [{ dir: "", bin: [], line: `cd /tmp && ${line}` }],
      timeoutSeconds: context.plan.settings.setupTimeout,
      mounts,
      hosts: [CONDA_HOST],
    });
    if (runs[0]?.outcome !== "passed") throw new Error(`the image's micromamba failed: ${tail.trim().slice(-300)}`);
    return output;
  }

  return {
    // The whole answer is longer than a log may be.
    search(name) {
      const search = `${micromamba("search", ["--json", name])} > found`;
      return run(`if ${search}; then grep '"version"' found | sort -u; else tail found; false; fi`);
    },
    async create(folder, args) {
      // micromamba takes a folder that exists only if it looks like an environment.
      await mkdir(join(folder, "conda-meta"), { recursive: true });
      const line = micromamba("install", ["--prefix", folder, "--always-copy", ...args]);
      await run(line, [{ source: folder, target: folder, writable: true }]);
    },
  };
}
