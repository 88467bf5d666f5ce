// npm run record-lithos -- URL, of a real Lithos with an empty data directory.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { playScenario, requestMcp } from "./lithos-scenario.js";
import { SIGNATURES } from "./lithos-tools.js";
import { ROOT } from "./programs.js";

/** In the notation of `SIGNATURES`. */
function describeArguments({ properties = {}, required = [] }) {
  const marker = (key, type) => (required.includes(key) ? "!" : type ? "=" : "");
  return Object.entries(properties)
    .map(([key, { type, anyOf }]) => `${key}:${type ?? anyOf?.[0].type}${marker(key, type)}`)
    .join(" ");
}

const [url] = process.argv.slice(2);
const { tools } = await requestMcp(url, "tools/list", {});
const signatures = tools
  .map(({ name, inputSchema }) => [name.replace("lithos_", ""), describeArguments(inputSchema)])
  .filter(([name]) => name in SIGNATURES);
const recording = { signatures: Object.fromEntries(signatures), ...(await playScenario(url)) };
writeFileSync(join(ROOT, "test/fixtures/lithos.json"), `${JSON.stringify(recording, null, 2)}\n`);
