// How soon the page shows its inbox over 1,000 runs, and a diff of 20,000 lines, in Chromium.
import { openPage, startBrowser, startUi } from "../support/browser.js";
import { multiplyRun } from "../support/many-runs.js";
import { provision } from "../support/programs.js";
import { coderDone, findings } from "../support/script.js";
import { createWorld } from "../support/world.js";
import { median, timed, verdict } from "./measure.js";

await provision("chromium");
const world = await createWorld({ label: "bench" });
const [ui, browser] = await Promise.all([startUi(world), startBrowser(world)]);
try {
  world.script(({ role }) =>
    role === "coder" ? `seq -f 'export const value = %g;' 20000 > long.js\n${coderDone()}` : findings({}),
  );
  const { json } = await world.run(world.story(), world.repo(), ["--max-rounds", "1"]);
  multiplyRun(world, json, 1000);
  for (const [name, hash, shown, most] of [
    ["1,000 runs", "", "article button", 1],
    ["20,000 lines", `runs/${json.task_id}/${json.run_id}/diff`, ".added", undefined],
  ]) {
    const samples = [];
    while (samples.length < 5) {
      const { page } = await openPage(browser, "about:blank");
      const load = () =>
        page.goto(`${ui.url}#${hash}`).then(() => page.waitForFunction((what) => document.querySelector(what), shown));
      samples.push((await timed(load)).seconds);
      await page.close();
    }
    const seconds = median(samples);
    console.log(`${name.padEnd(13)} ${seconds.toFixed(2)} s${most ? `, ${verdict(seconds < most, `${most} s`)}` : ""}`);
  }
} finally {
  await Promise.all([browser.close(), ui.close()]);
  await world.close();
}
