// Compiles src/ to dist/ and bundles the workflows, which would otherwise cost every worker seconds at start.
import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { bundleWorkflowCode, DefaultLogger } from "@temporalio/worker";

const path = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));

rmSync(path("dist"), { recursive: true, force: true });
try {
  execFileSync(path("node_modules/.bin/tsc"), { cwd: path(""), stdio: "inherit" });
} catch {
  process.exit(1);
}
const { code } = await bundleWorkflowCode({
  workflowsPath: path("dist/workflows/index.js"),
  logger: new DefaultLogger("ERROR"),
});
writeFileSync(path("dist/workflows.bundle.js"), code);
const { version } = JSON.parse(readFileSync(path("package.json"), "utf8"));
writeFileSync(path("dist/build.json"), JSON.stringify({ version, builtAt: Date.now() }));
