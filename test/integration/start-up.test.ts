// What keeps commands and steps quick to start.
import { join } from "node:path";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { Git, useGitProcess } from "../../src/git/git.js";
import { eventually } from "../support/http.js";
import { descendantsOf, processesWith, readProcessFile, signalAll } from "../support/processes.js";
import { ROOT } from "../support/programs.js";

test("a command that follows a run loads no forge's, tracker's or Temporal's client before it needs one", async () => {
  const entryPoints = ["cli/main.js", "cli/follow.js"].map((name) => join(ROOT, "dist", name));
  const options = { bundle: true, packages: "external", platform: "node", format: "esm", outdir: "/" } as const;
  const { metafile } = await build({ ...options, entryPoints, absWorkingDir: ROOT, metafile: true, write: false });
  const loaded = new Set(["dist/cli/main.js", "dist/cli/follow.js"]);
  for (const file of loaded)
    for (const { path, kind } of metafile.inputs[file]?.imports ?? [])
      if (kind === "import-statement") loaded.add(path);
  const large = /^(?:@gitbeaker|@octokit|@linear|@temporalio\/(?:client|worker)|luxon|mdast|simple-git|undici)/;
  expect(loaded).toContain("commander");
  expect([...loaded].filter((name) => large.test(name))).toEqual([]);
});

test("the death of the git process is not taken for git's answer, and the next command gets a new one", async () => {
  useGitProcess();
  const git = new Git("/", { PATH: "/usr/bin:/bin" }, [`alias.wait=!sleep 60.${process.pid}`]);
  const asking = git.ask(["wait"]);
  const isOurs = (pid) => readProcessFile(pid, "cmdline").includes("bundled/git/main.js");
  await eventually(() => processesWith(`sleep\u000060.${process.pid}`).length > 0, "the command to start");
  const [gitProcess] = descendantsOf(process.pid).filter(isOurs);
  signalAll([gitProcess, ...descendantsOf(gitProcess)], "SIGKILL");
  await expect(asking).rejects.toThrow("The process that runs git has ended");
  expect(await git.line(["hash-object", "--stdin"], "")).toBe("e69de29bb2d1d6434b8b29ae775ad8c2e48c5391");
});
