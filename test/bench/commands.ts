// How soon `--help` answers, and `list` and `spend` over 1,000 runs.
import { multiplyRun } from "../support/many-runs.js";
import { approving } from "../support/script.js";
import { createWorld } from "../support/world.js";
import { median, timed, verdict } from "./measure.js";

const world = await createWorld({ label: "bench" });
try {
  world.script(approving());
  multiplyRun(world, (await world.run(world.story(), world.repo())).json, 1000);
  await world.cli(["stop"]);
  for (const [command, most, lines] of [
    ["--help", 0.3, 30],
    ["list", 0.5, 1001],
    ["spend", 0.5, 20],
  ]) {
    const samples = [];
    while (samples.length < 9) samples.push(await timed(() => world.cli([command])));
    if (samples[0].value.stdout.split("\n").length < lines)
      throw new Error(`${command} failed: ${samples[0].value.stderr}`);
    const seconds = median(samples.map((sample) => sample.seconds));
    console.log(`${command.padEnd(7)} ${seconds.toFixed(2)} s, ${verdict(seconds < most, `${most} s`)}`);
  }
} finally {
  await world.close();
}
