// How long `eval rescore` takes over a thousand samples. One real eval's samples are copied to make them.
import { join } from "node:path";
import { CATCH, reviewCase, reviewing } from "../support/evals.js";
import { provision } from "../support/programs.js";
import { findings } from "../support/script.js";
import { createWorld, readJson, writeFiles } from "../support/world.js";

const [CASES, K] = [10, 50];

await Promise.all(["temporal", "bwrap"].map(provision));
const world = await createWorld({ label: "bench" });
try {
  const [cases, reports] = [world.folder("cases"), world.folder("report")];
  const ids = Array.from({ length: CASES }, (_, index) => `case-${index}`);
  for (const id of ids) reviewCase(cases, id);
  const wordy = Array.from({ length: 5 }, (_, index) => ({ rationale: `${index}: ${"Words. ".repeat(100)}` }));
  world.script(reviewing([findings(CATCH, ...wordy)], [findings(...wordy)]));
  await world.cli(["eval", "review", "--cases-dir", cases, "--report-dir", reports, "-k", "1"]);
  await world.cli(["stop"]);
  for (const stem of ids.flatMap((id) => [`${id}/buggy`, `${id}/known-good`])) {
    const sample = readJson(reports, `${stem}-0.json`);
    for (let index = 1; index < K; index++)
      writeFiles(reports, { [`${stem}-${index}.json`]: JSON.stringify({ ...sample, index }) });
  }
  writeFiles(reports, { "eval.json": JSON.stringify({ ...readJson(join(reports, "eval.json")), k: K }) });
  for (let run = 0; run < 5; run++) {
    const began = performance.now();
    const { json } = await world.json(["eval", "rescore", reports]);
    console.log(
      `rescored ${json.report.pooled[0].samples} samples in ${((performance.now() - began) / 1000).toFixed(2)} s`,
    );
  }
} finally {
  await world.close();
}
