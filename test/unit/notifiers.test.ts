import { chmodSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { NOTIFIERS, notify } from "../../src/notifiers/notify.js";
import { scratchFolder, writeFiles } from "../support/world.js";

const NOTICE = {
  gate_id: null,
  story_id: "task",
  story_title: "Add a greeting",
  project: "app",
  route: null,
  reason: "max_rounds",
  summary: "It stopped at $(echo expanded)",
  run_id: null,
  github_ref: null,
  actions: [],
};
const ALL_OFF = { desktop_toast: false };

/** The settings that turn each notifier on. With them, it must deliver the notice to the file `received`. */
const SETTINGS = {
  command: { on_needs_human: 'cat > "$HOME/received"' },
  desktop: { desktop_toast: true },
};

/** A home folder with scripts in place of the desktop's programs. */
function createHost() {
  const home = scratchFolder("notifier");
  onTestFinished(() => rmSync(home, { recursive: true }));
  for (const program of ["bin/notify-send", "bin/osascript"]) {
    writeFiles(home, { [program]: `#!/bin/sh\nprintf '%s\\n' "$@" > "$HOME/received"` });
    chmodSync(join(home, program), 0o755);
  }
  return { env: { HOME: home, PATH: `${home}/bin:/usr/bin:/bin` }, received: join(home, "received") };
}

describe.each(Object.entries(NOTIFIERS))("the notifier contract on %s", (name, send) => {
  test("delivers the title and the summary, and runs none of their text", async () => {
    const { env, received } = createHost();
    await send(NOTICE, { ...ALL_OFF, ...SETTINGS[name] }, env);
    expect(readFileSync(received, "utf8")).toContain(NOTICE.story_title);
    expect(readFileSync(received, "utf8")).toContain(NOTICE.summary);
  });

  test("sends nothing while it is turned off", async () => {
    const { env, received } = createHost();
    await send(NOTICE, ALL_OFF, env);
    expect(existsSync(received)).toBe(false);
  });
});

test("a command that fails is reported without its text, and the other notifiers still run", async () => {
  const { env, received } = createHost();
  const config = { desktop_toast: true, on_needs_human: "echo refused >&2; exit 3 # hook-secret" };
  expect(await notify(NOTICE, config, env)).toBe("Command failed with exit code 3. refused");
  expect(existsSync(received)).toBe(true);
});
