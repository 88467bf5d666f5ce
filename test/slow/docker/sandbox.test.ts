import { describe, inject } from "vitest";
import { chooseSandbox, openSandbox } from "../../../src/sandbox/choose.js";
import { lacks } from "../../support/programs.js";
import { sandboxContract } from "../../support/sandbox-contract.js";

describe.skipIf(lacks("dockerd"))("the Docker sandbox", () => {
  sandboxContract(async () => {
    const env = { DOCKER_HOST: inject("dockerHost") };
    return openSandbox(await chooseSandbox({ sandbox: null, image: "story-test" }, env), {
      env,
      programs: {},
      hidden: [],
    });
  });
});
