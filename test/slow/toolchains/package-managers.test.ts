import { mkdirSync, realpathSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createIdentity } from "../../../src/supervisor/network/authority.js";
import { serve } from "../../support/http.js";
import { createWorld } from "../../support/in-process/world.js";
import { findProgram, lacks, ROOT } from "../../support/programs.js";
import { approving } from "../../support/script.js";
import { withNpm, writeFiles } from "../../support/world.js";

const ALONE = ["--review-profile", "minimal", "--check-command", "lint=true"];

describe.skipIf(lacks("bwrap", "temporal"))("a private registry", () => {
  let world;
  beforeAll(async () => {
    world = await createWorld();
    withNpm(world);
  });
  afterAll(() => world.close());

  test.skipIf(lacks("ruff", "go", "cargo-clippy"))(
    "each package manager's request has the host's token added",
    async () => {
      const identity = await createIdentity(["127.0.0.1"]);
      const seen = new Set();
      const registry = await serve(({ url, headers }, response) => {
        seen.add(`${url.split("/")[1]} ${headers.authorization}`);
        response.writeHead(404).end();
      }, identity);
      const at = (path, login = "") => `https://${login}127.0.0.1:${registry.port}/${path}/`;
      const HOME = world.folder("home");
      writeFiles(HOME, {
        "company.pem": identity.authority,
        ".npmrc":
          ["npm", "pnpm", "yarn"].map((name) => `@${name}:registry=${at(name)}\n`).join("") +
          `registry=${at("npm")}\n${at("").slice(6, -1)}:_authToken=Npm-token-1\n`,
        ".cargo/config.toml": `[registries.team]\nindex = "sparse+${at("cargo")}"\ntoken = "Cargo-token-1"\n`,
      });
      const bin = join(HOME, "bin");
      mkdirSync(bin);
      for (const name of ["pnpm", "yarn"])
        symlinkSync(realpathSync(join(ROOT, "node_modules/.bin", name)), join(bin, name));
      const env = {
        HOME,
        XDG_CONFIG_HOME: join(world.home, ".config"),
        RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup"),
        PATH: [
          world.bin,
          bin,
          ...["ruff", "go", "cargo-clippy"].map((name) => dirname(findProgram(name))),
          "/usr/bin:/bin",
        ].join(":"),
        NODE_EXTRA_CA_CERTS: join(HOME, "company.pem"),
        UV_DEFAULT_INDEX: `${at("uv", "me:Uv-token-1@")}simple`,
        GOPROXY: at("go", "me:Go-token-1@"),
      };
      const off = ["format", "typecheck", "test"].map((name) => `  ${name}: off\n`).join("");
      const repo = world.repo({
        ".story-develop.yml": `develop_setup_command: off\ndevelop_check_states:\n${off}`,
        "package.json": "{}",
        "requirements.txt": "thing\n",
        "go.mod": "module app\n",
        "Cargo.toml":
          '[package]\nname = "app"\nversion = "0.1.0"\n[dependencies]\nthing = { version = "1", registry = "team" }\n',
        "src/lib.rs": "",
      });
      const asks = [
        "npm view @npm/a",
        "pnpm add @pnpm/a",
        "yarn add @yarn/a",
        "uv pip compile requirements.txt",
        "go mod download a.invalid/a@v1.0.0",
        "cargo fetch",
      ];
      world.script(approving({ coder: `${asks.join("; ")}; echo > a.txt` }));
      const { stderr } = await world.run(world.story(), repo, ALONE, { env });
      await registry.close();
      expect([...seen], stderr + world.model.turns[0]?.output).toEqual([
        ...["npm", "pnpm", "yarn"].map((name) => `${name} Bearer Npm-token-1`),
        `uv Basic ${btoa("me:Uv-token-1")}`,
        `go Basic ${btoa("me:Go-token-1")}`,
        "cargo Cargo-token-1",
      ]);
    },
  );
});
