import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { stringify } from "yaml";

const results = readdirSync("examples").map((name) => {
  const run = spawnSync(process.execPath, ["src/main.ts", `examples/${name}`], { encoding: "utf8" });
  return { example: name, ok: run.status === 0, output: run.stdout + run.stderr };
});
console.log(stringify(results));
process.exitCode = results.every((result) => result.ok) ? 0 : 1;
