// `npm run bench [NAME [WORD…]]`: every benchmark, or the one that is named, which gets the other words.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const ALL = [
  "cold-start",
  "reference",
  "prompts",
  "second-story",
  "commands",
  "page",
  "growth",
  "load",
  "epic",
  "memory",
  "idle-watch",
  "daemon",
  "lab",
  "rescore",
  "broker",
  "releases",
];
const [named, ...words] = process.argv.slice(2);
if (named && !ALL.includes(named)) throw new Error(`The benchmarks are ${ALL.join(", ")}.`);
for (const name of named ? [named] : ALL) {
  console.log(`\n# ${name}`);
  const file = fileURLToPath(new URL(`./${name}.ts`, import.meta.url));
  if (spawnSync(process.execPath, [...process.execArgv, file, ...words], { stdio: "inherit" }).status !== 0)
    process.exitCode = 1;
}
