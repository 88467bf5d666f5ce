// What a run uses again to save time: its copies of a large tree, and an earlier story's results on the base.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { canFindChanges, recordFolder, removeChanges } from "../../src/host/folder-changes.js";
import { serve } from "../support/http.js";
import { createWorld } from "../support/in-process/world.js";
import { ONE_REVIEWER } from "../support/operator.js";
import { lacks } from "../support/programs.js";
import { approving, coderDone, findings, lgtm } from "../support/script.js";
import { scratchFolder, writeFiles } from "../support/world.js";

const scratch = scratchFolder("copies");
afterAll(() => rmSync(scratch, { recursive: true, force: true }));
const keepsCopies = await canFindChanges(scratch);

describe.skipIf(!keepsCopies)("removing a folder's changes", () => {
  let made = 0;
  async function afterRunning(script) {
    const folder = join(scratch, `folder-${++made}`);
    writeFiles(folder, { "a/one": "1", "a/deep/two": "2", "b/three": "3" });
    // The file system's clock moves in ticks.
    await sleep(20);
    await recordFolder(folder, `${folder}.record`);
    const run = (line) => execFileSync("bash", ["-c", line], { cwd: folder, encoding: "utf8" });
    run(script);
    await removeChanges(folder, `${folder}.record`);
    return run("find . -mindepth 1 -printf '%P\\n' | LC_ALL=C sort | xargs").trim();
  }

  test.for([
    ["nothing", "true", "a a/deep a/deep/two a/one b b/three"],
    [
      "an edit with the old size and time",
      't=$(stat -c %y a/one); printf 9 > a/one; touch -d "$t" a/one',
      "a a/deep a/deep/two b b/three",
    ],
    ["a file's mode", "chmod +x b/three", "a a/deep a/deep/two a/one b"],
    ["a folder's mode", "chmod 700 a/deep", "a a/one b b/three"],
    ["two folders swapped", "mv a c; mv b a; mv c b", ""],
    ["a folder moved to where git would not look", "mv b a/.git", "a a/deep a/deep/two a/one"],
    ["a hard link", "ln a/one b/same", "a a/deep a/deep/two b b/three"],
    [
      "a pipe, a link and new folders",
      "mkfifo p; ln -s / a/root; mkdir -p b/x/y",
      "a a/deep a/deep/two a/one b b/three",
    ],
    ["a name with a line break", "mkdir $'a/x\\nfolder 1 755 '", "a a/deep a/deep/two a/one b b/three"],
  ])("leaves only what is untouched after %s", async ([, script, left]) => {
    expect(await afterRunning(script)).toBe(left);
  });

  test("leaves no folder with an extended attribute, such as an ACL", async () => {
    const python = (code) => `python3 -c 'import os; ${code}'`;
    await afterRunning(python('[os.setxattr(path, "user.mark", b"1") for path in (".", "a/deep")]'));
    const listed = python('print(os.listxattr("."), os.listxattr("a/deep"), os.listdir("a/deep"))');
    const cwd = join(scratch, `folder-${made}`);
    expect(execFileSync("bash", ["-c", listed], { cwd, encoding: "utf8" })).toBe("[] [] ['two']\n");
  });

  test.for(["mkdir $'\\xff'", "chmod 700 ."])("refuses the folder after %s", async (script) => {
    await expect(afterRunning(script)).rejects.toThrow(/not UTF-8|itself has changed/);
  });
});

describe.skipIf(lacks("bwrap", "temporal"))("a run", () => {
  let world;
  beforeAll(async () => {
    world = await createWorld();
  });
  afterAll(() => world.close());

  const logOf = ({ run_dir }, job) => readFileSync(join(run_dir, "jobs", job, "stdout.log"), "utf8").split("\n");

  test.skipIf(!keepsCopies)("gives each check a copy like a new one, whatever the last did to it", async () => {
    const describeCopy =
      "cat README.md round.txt deps/a/lib deps/b/lib ~/tool; find . ~ -name .git -prune -o -print | sort | xargs";
    const spoil =
      "echo bad | tee README.md deps/a/lib ~/tool; rm deps/b/lib; touch deps/new ~/new new; mkdir -p src/.git";
    const repo = world.repo({
      "round.txt": "0\n",
      "src/old.txt": "",
      ".story-develop.yml": JSON.stringify({
        develop_setup_command: "mkdir -p deps/{a,b,c}; echo good | tee deps/{a,b,c}/lib ~/tool",
        develop_test_command: `stat -c '%i %z' deps/c/lib; test ! -e src/.git && (${describeCopy}) | xargs && (${spoil})`,
      }),
    });
    world.script(({ role, round }) => {
      if (role === "coder") return `echo ${round} > round.txt; rm -f src/old.txt; touch src/new.txt; ${coderDone()}`;
      return `cat README.md deps/?/lib | xargs; ${round === 1 ? findings({}) : lgtm()}`;
    });
    const { json, stderr } = await world.run(world.story(), repo, ONE_REVIEWER);
    expect(json.develop_status, stderr).toBe("approved");

    const [first, second] = [1, 2].map((round) => logOf(json, `round_0${round}_check_test`));
    const paths = "deps deps/a deps/a/lib deps/b deps/b/lib deps/c deps/c/lib round.txt src src/new.txt";
    const expected = `. .story-develop.yml README.md ${paths} /story/home /story/home/tool`;
    const normalise = (line) => line.replaceAll("./", "").split(" ").sort();
    expect([first[1], second[1]].map(normalise)).toEqual(
      [1, 2].map((round) => normalise(`# Example ${round} good good good ${expected}`)),
    );
    expect(second[0], "an untouched file is not copied again").toBe(first[0]);
    for (const { output } of world.model.turns.filter(({ role }) => role === "security"))
      expect(output).toContain("# Example good good good");
    expect(existsSync(join(json.run_dir, "spare-copies"))).toBe(false);
  });

  test.skipIf(!keepsCopies)("gives a check a new copy when the commit changes how git writes its files", async () => {
    const repo = world.repo({
      "a.txt": "a\n",
      ".story-develop.yml": JSON.stringify({
        develop_review_profile: "minimal",
        develop_setup_command: "mkdir deps; touch deps/lib",
        develop_test_command: "wc -c < a.txt",
        develop_check_states: { integrity: "off" },
      }),
    });
    world.script(approving({ coder: "echo '*.txt text eol=crlf' > .gitattributes" }));
    const { json, stderr } = await world.run(world.story(), repo);
    expect(json.develop_status, stderr).toBe("approved");
    expect(logOf(json, "round_01_check_test")[0]).toBe(String("a\r\n".length));
  });

  test("takes a check's pass on the base from an earlier story, unless something that it depends on differs", async () => {
    const asked = [];
    const server = await serve((request, response) => response.end(String(asked.push(request.url))));
    const ask = (name) => `test -e greeting.txt || node -e 'fetch("${server.url}/${name}")'`;
    const settings = {
      develop_review_profile: "minimal",
      develop_network_allow: [new URL(server.url).host],
      develop_copy_files: ["local.txt"],
      develop_check_commands: { test: ask("passing"), lint: `${ask("failing")}; test -e greeting.txt` },
    };
    const repo = world.repo({ ".gitignore": "local.txt\n", ".story-develop.yml": JSON.stringify(settings) });
    writeFileSync(join(repo, "local.txt"), "one");
    world.script(approving());
    async function runsOnBase(...flags) {
      asked.length = 0;
      const { exitCode, stderr } = await world.run(world.story(), repo, flags);
      expect(exitCode, stderr).toBe(0);
      return asked.toSorted();
    }

    expect(await runsOnBase()).toEqual(["/failing", "/passing"]);
    expect(await runsOnBase()).toEqual(["/failing"]);
    expect(await runsOnBase("--dry-run")).toEqual(["/failing", "/passing"]);
    writeFileSync(join(repo, "local.txt"), "two");
    expect(await runsOnBase()).toEqual(["/failing", "/passing"]);
    world.commit(repo, { "other.txt": "" });
    expect(await runsOnBase()).toEqual(["/failing", "/passing"]);
    await server.close();
  });
});
