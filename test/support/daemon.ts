// A world's daemon, and what it logs.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { eventually } from "./http.js";
import { namesIn } from "./operator.js";

/** Adds tables to the world's host TOML. What `on_needs_human` is given can then be read back. */
export function configure(world, toml) {
  const told = join(world.root, "told.jsonl");
  appendFileSync(
    join(world.home, ".config/story-develop/config.toml"),
    `\n${toml}\n[notifications]\non_needs_human = "cat >> ${told}"\n`,
  );
  return () =>
    existsSync(told)
      ? readFileSync(told, "utf8")
          .trim()
          .split("\n")
          .map((line) => JSON.parse(line))
      : [];
}

export async function startDaemon(world, args = [], options = {}) {
  const child = world.spawn(["daemon", ...args], options);
  let output = "";
  child.stdout.on("data", (chunk) => {
    output += chunk;
    if (process.env.SHOW_DAEMON_LOG) process.stderr.write(chunk);
  });
  const log = () =>
    output
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const logged = (fields) =>
    eventually(
      () =>
        log().find((line) =>
          Object.entries(fields).every(([key, value]) => value.test?.(line[key]) ?? line[key] === value),
        ),
      `${JSON.stringify(fields)} in the log`,
    );
  const died = child.then(({ stderr }) =>
    output.includes('"started"') ? undefined : Promise.reject(new Error(stderr)),
  );
  await Promise.race([logged({ event: "started" }), died]);
  return {
    pid: child.pid,
    log,
    logged,
    async end(signal = "SIGTERM") {
      child.kill(signal);
      return (await child).exitCode;
    },
  };
}

/** The stories that a tracker is still being told about. */
export const inHand = (world) => namesIn(join(world.env.STORY_DEVELOP_HOME, "mirrors"));
