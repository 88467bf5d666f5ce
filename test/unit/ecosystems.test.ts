import { describe, expect, test } from "vitest";
import { detect, detectEcosystems, ECOSYSTEMS, SOURCE_FILE } from "../../src/checks/ecosystems/index.js";
import { applyMutant, listMutants } from "../../src/checks/rules/evidence/mutants.js";
import { insertProbes, parseProbeLog, planProbes } from "../../src/checks/rules/evidence/probes.js";
import { readSourceFile } from "../../src/checks/rules/evidence/source-file.js";
import { findWeakenings } from "../../src/checks/rules/integrity/index.js";
import { parseSource } from "../../src/checks/rules/test-cases.js";
import { getCheckDefinition } from "../../src/config/rules/check-names.js";
import { normaliseEntry } from "../../src/lib/allowlist.js";
import { SOURCE_READERS } from "../../src/registries/index.js";
import { listSampleFiles, SAMPLES } from "../support/ecosystem-samples.js";
import { changeOf, treeOf } from "../support/trees.js";

const names = ECOSYSTEMS.map(({ name }) => name);

test("every ecosystem has a sample project, and every reader of mirrors has an ecosystem", () => {
  expect(names.toSorted()).toEqual(Object.keys(SAMPLES).toSorted());
  expect(names).toEqual(expect.arrayContaining(Object.keys(SOURCE_READERS)));
});

describe.each(ECOSYSTEMS)("the $name ecosystem", (ecosystem) => {
  const sample = SAMPLES[ecosystem.name];
  const files = listSampleFiles(sample);

  test("is the only one found in its sample, and opens its registries", () => {
    expect(detectEcosystems(treeOf(files))).toEqual({ ecosystems: [ecosystem.name], hosts: ecosystem.registries });
    expect(ecosystem.registries).not.toEqual([]);
    expect(ecosystem.registries.map(normaliseEntry)).toEqual(ecosystem.registries);
  });

  test.each(["", "services/a b"])("names its tools, and runs its tests in the folder %j", async (dir) => {
    const moved = Object.entries(files).map(([path, text]) => [dir ? `${dir}/${path}` : path, text]);
    const { tools, setup, checks } = await detect(treeOf(Object.fromEntries(moved)));
    expect(tools).not.toEqual([]);
    expect(checks.test).toMatchObject([{ dir, ways: expect.arrayContaining([expect.anything()]) }]);
    for (const step of setup) expect(step.dir).toBe(dir);
    for (const name of Object.keys(checks)) expect(getCheckDefinition(name).runs).toBe("detected");
  });

  test("is no project without source, or among the examples", async () => {
    const examples = Object.entries(files).map(([path, text]) => [`examples/${path}`, text]);
    for (const repo of [{ [sample.manifest]: files[sample.manifest] }, Object.fromEntries(examples)])
      expect((await detect(treeOf(repo))).checks).toEqual({});
  });

  test("survives a manifest that is not valid", async () => {
    expect((await detect(treeOf({ ...files, [sample.manifest]: "<[{ = \0" }))).checks.test).toHaveLength(1);
  });

  test("installs again when its manifest changes, and not when its source does", () => {
    expect(Object.keys(files).filter((path) => ecosystem.manifest.test(`a/${path}`))).toEqual([sample.manifest]);
    for (const path of Object.keys(files).filter((path) => path !== sample.manifest))
      expect([ecosystem.source.test(path), SOURCE_FILE.test(path)]).toEqual([true, true]);
  });

  test("has a sample test in each of its languages", () => {
    for (const { extension } of ecosystem.tests)
      expect(sample.tests.some(({ path }) => extension.test(path))).toBe(true);
  });

  test("has a probe for each changed statement, and mutants of the changed lines alone", async () => {
    const { path, text } = sample.code;
    const lines = text.split("\n");
    const changed = lines.findIndex((line) => line.includes("a + b")) + 1;
    const file = await readSourceFile(treeOf({ [path]: text }), path, ecosystem.code, [changed]);
    const probes = planProbes([file]);
    expect(probes.map((probe) => probe.lines)).toEqual([[changed]]);
    expect(insertProbes(probes).get(path)).toContain(ecosystem.code.renderProbe(1, 0));
    const tests = [{ id: "t", file: "t", suite: "", name: "t", status: "passed", command: 0 }];
    const mutants = listMutants([file], probes, parseProbeLog("1 \n"), tests);
    expect(new Set(mutants.map(({ line }) => line))).toEqual(new Set([changed]));
    expect(mutants.filter((mutant) => applyMutant(mutant).includes("a - b"))).toHaveLength(1);
    expect(listMutants([file], probes, parseProbeLog(""), tests)).toEqual([]);
  });

  describe.each(sample.tests)("in $path", ({ path, assertion, skip }) => {
    const rulesAfter = async (edits) => (await findWeakenings(changeOf(files, edits), [])).map(({ rule }) => rule);
    const replacing = (from, to) => ({ [path]: files[path].replace(from, to) });

    test("finds the test, and none in a comment or a string", async () => {
      const { tests } = await parseSource(treeOf(files), path);
      expect(tests).toMatchObject([{ name: expect.stringMatching(/adds/i), skips: 0 }]);
    });

    test("sees the test deleted, skipped or emptied, and lets it be edited", async () => {
      expect(await rulesAfter({ [path]: null })).toEqual(["test-deleted"]);
      expect(await rulesAfter(replacing(...skip))).toEqual(["test-disabled"]);
      expect(await rulesAfter(replacing(assertion, ""))).toEqual(["test-emptied"]);
      expect(await rulesAfter(replacing("should add", "never test.skip or @Disabled or t.Skip()"))).toEqual([]);
    });
  });
});
