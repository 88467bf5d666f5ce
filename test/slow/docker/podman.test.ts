// The Docker sandbox on Podman's compatible API, with a private service and storage.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import Docker from "dockerode";
import { afterAll, describe } from "vitest";
import { chooseSandbox, openSandbox } from "../../../src/sandbox/choose.js";
import { importImage } from "../../support/docker.js";
import { eventually } from "../../support/http.js";
import { findProgram, lacks, prefixOf } from "../../support/programs.js";
import { sandboxContract } from "../../support/sandbox-contract.js";
import { scratchFolder, writeFiles } from "../../support/world.js";

describe.skipIf(lacks("podman", "dockerd"))("the Docker sandbox on Podman", () => {
  let dir;
  let service;
  afterAll(async () => {
    if (service.exitCode === null && service.kill()) await once(service, "exit");
    rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  });

  sandboxContract(async () => {
    dir = scratchFolder("podman");
    const [podman, socketPath] = [findProgram("podman"), join(dir, "podman.sock")];
    const bin = dirname(podman);
    writeFiles(dir, {
      "containers.conf": [
        `[containers]\ninit_path = "${join(prefixOf("dockerd"), "usr/bin/tini-static")}"\ndefault_ulimits = []`,
        `[engine]\ncgroup_manager = "cgroupfs"\nevents_logger = "file"\nruntime = "${bin}/runc"\nconmon_path = ["${bin}/conmon"]`,
        `helper_binaries_dir = ["${bin}", "${bin}/../lib/podman", "${bin}/../libexec/podman"]`,
      ].join("\n"),
      ".config/containers/policy.json": JSON.stringify({ default: [{ type: "insecureAcceptAnything" }] }),
    });
    const storage = ["--root", join(dir, "root"), "--runroot", join(dir, "run"), "--tmpdir", join(dir, "tmp")];
    service = spawn(podman, [...storage, "system", "service", "--time", "0", `unix://${socketPath}`], {
      env: { PATH: `${bin}:/usr/sbin:/usr/bin:/bin`, HOME: dir, CONTAINERS_CONF: join(dir, "containers.conf") },
      stdio: ["ignore", "ignore", "inherit"],
    });
    const engine = new Docker({ socketPath });
    await eventually(() => service.exitCode !== null || engine.ping(), "Podman");
    await importImage(engine, join(dir, "image"), "story-test-bare");
    const env = { DOCKER_HOST: `unix://${socketPath}` };
    const choice = await chooseSandbox({ sandbox: null, image: "story-test-bare" }, env);
    return openSandbox(choice, { env, programs: {}, hidden: [] });
  });
});
