// npm run chaos -- [--seed N] [--kills N] [--sandbox bwrap|docker]
import { parseArgs } from "node:util";
import startDocker from "../support/docker.js";
import { startGitea } from "../support/gitea.js";
import { provision } from "../support/programs.js";
import { chaos } from "./chaos.js";

const { values } = parseArgs({
  options: {
    seed: { type: "string", default: "1" },
    kills: { type: "string", default: "300" },
    sandbox: { type: "string" },
  },
});
const sandboxes = values.sandbox ? [values.sandbox] : ["bwrap", "docker"];
for (const name of ["temporal", "gitea", ...sandboxes.map((kind) => (kind === "docker" ? "dockerd" : kind))]) {
  if (!(await provision(name)))
    throw new Error(`${name} is not available. The chaos run needs Linux, and root for Docker; try --sandbox bwrap.`);
}

let dockerHost;
const stopDocker = sandboxes.includes("docker")
  ? await startDocker({ provide: (_, host) => (dockerHost = host) })
  : undefined;
const gitea = await startGitea();
const tally = (kills, key) => {
  const counts = {};
  for (const kill of kills) counts[kill[key]] = (counts[kill[key]] ?? 0) + 1;
  return Object.entries(counts)
    .map(([name, count]) => `${name} ${count}`)
    .sort()
    .join(", ");
};

const lanes = await Promise.allSettled(
  sandboxes.map(async (sandbox, index) => {
    const { stories, kills, tokens } = await chaos({
      gitea,
      dockerHost: sandbox === "docker" ? dockerHost : undefined,
      patient: true,
      seed: Number(values.seed) * 2 + index,
      kills: Math.ceil(values.kills / sandboxes.length),
      log: ({ target }) => console.error(`${sandbox}: killed the ${target}`),
    });
    const seconds = kills.map((kill) => kill.seconds).sort((a, b) => a - b);
    return [
      `${sandbox}: ${kills.length} kills in ${stories} stories, each with one PR, the right tree, no finished turn repeated and nothing left running`,
      `  killed: ${tally(kills, "target")}`,
      `  until the service was up and a story had moved: median ${seconds[seconds.length >> 1].toFixed(1)} s, longest ${seconds.at(-1).toFixed(1)} s`,
      `  output tokens: ${tokens.served} served, ${tokens.counted} counted`,
    ].join("\n");
  }),
);
await Promise.all([gitea.close(), stopDocker?.()]);
for (const lane of lanes) console.log(lane.value ?? lane.reason);
process.exitCode = lanes.every(({ status }) => status === "fulfilled") ? 0 : 1;
