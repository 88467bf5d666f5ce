import { chmodSync, mkdirSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { findHostToolchain } from "../../src/sandbox/bwrap/toolchain.js";
import { openSandbox, removeSandboxes } from "../../src/sandbox/choose.js";
import { launch } from "../../src/sandbox/launch.js";
import { probeSandbox } from "../../src/sandbox/probe.js";
import { findProgram, lacks } from "../support/programs.js";
import { sandboxContract } from "../support/sandbox-contract.js";
import { createWorld, scratchFolder, writeFiles } from "../support/world.js";

describe.skipIf(lacks("bwrap"))("the bubblewrap sandbox", () => {
  let world;
  beforeAll(async () => {
    world = await createWorld();
  });
  afterAll(() => world.close());
  const open = (env = world.env) => openSandbox({ kind: "bwrap" }, { env, programs: {}, hidden: [] });

  sandboxContract(open);

  test("is found by its name and removed when no supervisor is there to end it, and no other is", async () => {
    const start = async (name) => {
      const workspace = world.folder("workspace");
      mkdirSync(workspace);
      const mounts = [{ source: workspace, target: "/workspace", writable: false }];
      return launch(await open(), {
        name: `left-${process.pid}-${name}`,
        systemDir: world.folder("system"),
        mounts,
        argv: ["cat"],
      });
    };
    const [left, other] = [await start("a"), await start("ab")];
    await removeSandboxes({ kind: "bwrap" }, world.env, `left-${process.pid}-a$`);
    other.stdin.end();
    expect([(await left.exited) > 128, await other.exited]).toEqual([true, 0]);
  });

  test("runs an agent CLI through a launcher script", async () => {
    const launcher = join(world.folder("launcher"), "claude");
    writeFiles("/", { [launcher]: `#!/bin/sh\nexec "${realpathSync(join(world.bin, "claude"))}" "$@"\n` });
    chmodSync(launcher, 0o755);
    const env = { HOME: world.home, PATH: dirname(findProgram("bwrap")) };
    await expect(
      probeSandbox(
        await openSandbox({ kind: "bwrap" }, { env, programs: { claude: launcher }, hidden: [] }),
        ["claude"],
        world.root,
      ),
    ).resolves.toEqual({ claude: expect.stringMatching(/^\d+\.\d+\.\d+$/) });
  });

  test("runs a tool that is installed in the user's home and linked from PATH", async () => {
    writeFiles(world.home, {
      "apps/tool/bin/tool": '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../lib/version"\n',
      "apps/tool/lib/version": "1",
    });
    chmodSync(join(world.home, "apps/tool/bin/tool"), 0o755);
    mkdirSync(join(world.home, ".local/bin"), { recursive: true });
    symlinkSync(join(world.home, "apps/tool/bin/tool"), join(world.home, ".local/bin/tool"));
    await probeSandbox(
      await open({ ...world.env, PATH: `${world.home}/.local/bin:${world.env.PATH}` }),
      ["tool"],
      world.root,
    );
    await expect(probeSandbox(await open(), ["tool"], world.root)).rejects.toThrow(
      "tool cannot run in the bwrap sandbox",
    );
  });

  test("keeps an installation that holds the eval cases, and shows neither them nor its login, by any link", async () => {
    const [real, linked, workspace] = ["node-20", "node", "workspace"].map((name) => world.folder(name));
    writeFiles(real, {
      "bin/tool": "",
      "lib/node_modules/npm/index.js": "tool\n",
      "lib/node_modules/npm/npmrc": "login\n",
      "lib/node_modules/story-develop/evals/case.toml": "answer\n",
    });
    symlinkSync(real, linked);
    mkdirSync(workspace);
    const env = { HOME: world.home, PATH: `${linked}/bin:${real}/bin` };
    const view = await findHostToolchain(env, {}, [], [join(real, "lib/node_modules/story-develop/evals")]);
    const { stdout } = await launch(
      { kind: "bwrap", program: findProgram("bwrap"), ...view },
      {
        name: `blanked-${process.pid}`,
        systemDir: world.folder("system"),
        mounts: [{ source: workspace, target: "/workspace", writable: false }],
        argv: ["grep", "-rh", ".", real, linked],
      },
    );
    expect(await text(stdout)).toBe("tool\ntool\n");
  });
});

test("PATH never brings the home folder, the checkout or a tool's credentials into the sandbox", async () => {
  const home = scratchFolder("home");
  const checkout = join(home, "code/app");
  writeFiles(home, {
    ".cargo/bin/cargo": "",
    ".cargo/credentials.toml": "",
    ".local/bin/x": "",
    ".local/share/keyrings/k": "",
    "code/app/bin/y": "",
  });
  const PATH = [
    home,
    `${home}/.cargo/bin`,
    `${home}/.local/bin`,
    `${checkout}/bin`,
    `${home}/code`,
    ".",
    "/usr/bin",
  ].join(":");
  const { toolchain, env } = await findHostToolchain({ HOME: home, PATH }, {}, [checkout]);
  const exposed = (path) => toolchain.some((mount) => `${join(home, path)}/`.startsWith(`${mount}/`));
  expect([".cargo/bin/cargo", ".local/bin/x"].map(exposed)).toEqual([true, true]);
  expect([".cargo/credentials.toml", ".local/share/keyrings/k", "code/app/bin/y", ".ssh"].filter(exposed)).toEqual([]);
  expect(env.PATH.split(":")).not.toContain(".");
  rmSync(home, { recursive: true });
});

test("a home folder that is a link stays out by its real name too", async () => {
  const root = scratchFolder("linked");
  const [real, HOME] = [join(root, "real"), join(root, "home")];
  writeFiles(real, { "tool.sh": "", ".local/bin/node": "", ".local/share/keyrings/k": "" });
  symlinkSync(real, HOME);
  symlinkSync(join(HOME, "tool.sh"), join(HOME, ".local/bin/tool"));
  const node = join(HOME, ".local/bin/node");
  const { toolchain } = await findHostToolchain({ HOME, PATH: dirname(node) }, { node }, []);
  rmSync(root, { recursive: true });
  expect(toolchain.filter((path) => path.startsWith(root)).map((path) => path.slice(root.length))).toEqual(
    ["/home", "/real"].flatMap((home) => [`${home}/.local/bin`, `${home}/.local/lib`]),
  );
});
