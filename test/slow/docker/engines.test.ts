// gemini and opencode under Docker. They have an image of their own, which the other tests need not wait for.
import Docker from "dockerode";
import { afterAll, beforeAll, describe, expect, inject, test } from "vitest";
import { containmentContract } from "../../support/containment.js";
import { importImage } from "../../support/docker.js";
import { lacks } from "../../support/programs.js";
import { coderDone, findings, lgtm } from "../../support/script.js";
import { createWorld, withAllEngines } from "../../support/world.js";

const IMAGE = "story-test-engines";
const TEAMS = [
  { coder: "opencode", reviewer: "gemini" },
  { coder: "gemini", reviewer: "opencode" },
];

describe.skipIf(lacks("dockerd", "gitea", "temporal"))("gemini and opencode under Docker", () => {
  let world;
  beforeAll(async () => {
    world = withAllEngines(await createWorld({ env: { DOCKER_HOST: inject("dockerHost") } }));
    const docker = new Docker({ socketPath: inject("dockerHost").slice("unix://".length) });
    await importImage(docker, world.folder("image"), IMAGE, ["claude", "gemini", "opencode"]);
  });
  afterAll(() => world?.close());

  describe.each(TEAMS)("a hostile coder on $coder, reviewed on $reviewer", (team) => {
    containmentContract(() => ({ env: { DOCKER_HOST: inject("dockerHost") }, flags: ["--image", IMAGE] }), team);
  });

  test("a devcontainer's image is lent both, and each keeps its conversation", async () => {
    const repo = world.repo({
      ".devcontainer/devcontainer.json": JSON.stringify({ image: "story-test-bare" }),
      ".story-develop.yml": "develop_reviewers: [{ name: correctness, tool: gemini }]\n",
    });
    world.script(({ role, round }) => {
      if (role === "coder") return `echo ${round} > round.txt\n${coderDone()}`;
      return round === 1 ? findings({}) : lgtm();
    });
    const flags = ["--coder", "opencode", "--reviewer", "correctness", "--test-command", "true"];
    const { json, stderr } = await world.run(world.story(), repo, flags);
    expect(json, stderr).toMatchObject({ develop_status: "approved", rounds: 2 });
    expect(stderr).toContain("sandbox   docker, image story-test-bare");
    expect(world.model.turns).toMatchObject([
      { tool: "opencode", resumed: false },
      { tool: "gemini", resumed: false },
      { tool: "opencode", resumed: true },
      { tool: "gemini", resumed: true },
    ]);
  });
});
