// Compiles src/ to dist/, then bundles what has to start quickly: the workflows, the command, the supervisor, the service and the page.
import { execFileSync } from "node:child_process";
import { readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { bundleWorkflowCode, DefaultLogger } from "@temporalio/worker";
import { build } from "esbuild";

const path = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));

/** Node spends longer finding hundreds of small modules than running them. */
function bundle(name, options) {
  return build({
    entryPoints: [path(`dist/${name}/main.js`)],
    outdir: path(`dist/bundled/${name}`),
    bundle: true,
    splitting: true,
    // Some packages know their errors by their class names.
    keepNames: true,
    platform: "node",
    format: "esm",
    // Its main file hides its imports from a bundler.
    alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
    // For the CommonJS packages among them.
    define: { __filename: "import.meta.filename" },
    banner: {
      js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
    },
    logLevel: "error",
    ...options,
  });
}

/** These run on a project's own Node, which may be an old one. */
function testReporters(entries, options) {
  return build({
    entryPoints: Object.entries(entries).map(([out, name]) => ({
      out,
      in: path(`dist/checks/test-reporters/${name}.js`),
    })),
    outdir: path("dist/bundled/test-reporters"),
    outExtension: { ".js": ".cjs" },
    bundle: true,
    platform: "node",
    target: "node12",
    logLevel: "error",
    ...options,
  });
}

/** Leaves out modules that are loaded up front and never used. */
const without = (filter) => ({
  name: "without",
  setup({ onResolve, onLoad }) {
    onResolve({ filter }, ({ path }) => ({ path, namespace: "empty" }));
    onLoad({ filter: /./, namespace: "empty" }, () => ({ contents: "module.exports = {};" }));
  },
});
const ZOD_LOCALES = without(/^\.\.\/locales\/index\.js$/);
/** dockerode's, which would triple the supervisor's start. */
const SSH_AND_GRPC = without(/^(?:ssh2|@grpc\/.*|protobufjs)$/);

rmSync(path("dist"), { recursive: true, force: true });
try {
  execFileSync(path("node_modules/.bin/tsc"), { cwd: path(""), stdio: "inherit" });
} catch {
  process.exit(1);
}
const [workflows] = await Promise.all([
  bundleWorkflowCode({
    workflowsPath: path("dist/workflows/index.js"),
    payloadConverterPath: path("dist/workflows/payload-converter.js"),
    logger: new DefaultLogger("ERROR"),
  }),
  bundle("cli", {
    external: ["@temporalio/worker", "@temporalio/activity", "dockerode", "pino"],
    plugins: [ZOD_LOCALES],
  }),
  bundle("supervisor", { plugins: [SSH_AND_GRPC, ZOD_LOCALES] }),
  bundle("git", { splitting: false }),
  bundle("service", { plugins: [SSH_AND_GRPC, ZOD_LOCALES] }),
  build({
    entryPoints: ["main.tsx", "style.css", "index.html"].map((name) => path(`src/ui/page/${name}`)),
    outdir: path("dist/bundled/page"),
    loader: { ".html": "copy" },
    bundle: true,
    minify: true,
    format: "esm",
    logLevel: "error",
  }),
  testReporters({ preload: "preload" }),
  // Mocha and Node want the reporter itself as the module.
  testReporters(
    { mocha: "mocha", "node-test": "node-test" },
    { footer: { js: "module.exports = module.exports.default;" } },
  ),
  testReporters({ "bin/go": "go" }, { banner: { js: "#!/usr/bin/env node" } }),
  bundle("preview", {
    entryPoints: [path("dist/checks/preview/driver/main.js")],
    splitting: false,
    external: ["playwright", "playwright-core"],
    mainFields: ["module", "main"],
    plugins: [ZOD_LOCALES],
  }),
  bundle("opencode", { entryPoints: [path("dist/engines/opencode/plugin.js")], splitting: false }),
  bundle("typescript", { entryPoints: ["main", "hooks"].map((name) => path(`scripts/typescript/${name}.js`)) }),
]);
renameSync(path("dist/bundled/test-reporters/bin/go.cjs"), path("dist/bundled/test-reporters/bin/go"));
// It is mounted apart from the package.
writeFileSync(path("dist/bundled/typescript/package.json"), JSON.stringify({ type: "module" }));
writeFileSync(path("dist/workflows.bundle.js"), workflows.code);
const { version } = JSON.parse(readFileSync(path("package.json"), "utf8"));
writeFileSync(path("dist/build.json"), JSON.stringify({ version, builtAt: Date.now() }));
