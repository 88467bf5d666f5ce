import fc from "fast-check";
import { expect, test } from "vitest";
import { budgetDiff } from "../../src/git/rules/diff-budget.js";
import { SEED } from "../support/records.js";

const file = (path, patchBytes, status = "A") => ({
  path,
  patchBytes,
  status,
  from: null,
  lines: null,
  generated: false,
});
const many = (folder, count, bytes) =>
  Array.from({ length: count }, (_, index) => file(`${folder}${index}.json`, bytes));

test.each([
  ["a huge file", [file("src/a.json", 5e7)]],
  ["a lock file", [file("package-lock.json", 5e6, "M")]],
  ["a folder of thousands", many("src/data/", 5000, 500)],
  ["thousands beside it", many("src/", 5000, 20_000)],
  ["thousands of folders", many("", 5000, 3000).map((entry) => ({ ...entry, path: `${entry.path}/x` }))],
])("the real change is shown whole beside %s", (_, noise) => {
  expect(budgetDiff([...noise, file("src/real.ts", 9000, "M")]).get("src/real.ts")).toBe(9000);
});

test("a file that became a folder is shown with what is in it", () => {
  expect([...budgetDiff([file("a", 10, "D"), file("a/b", 20)]).values()].sort()).toEqual([10, 20]);
});

test("the budget is never exceeded, and a change that fits is shown whole", () => {
  const path = fc.array(fc.constantFrom("a", "b", "c"), { minLength: 1, maxLength: 4 }).map((parts) => parts.join("/"));
  const files = fc.uniqueArray(fc.tuple(path, fc.integer({ min: 1, max: 90_000 }), fc.constantFrom("A", "M")), {
    selector: ([name]) => name,
  });
  fc.assert(
    fc.property(files, (entries) => {
      const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
      const granted = sum([
        ...budgetDiff(
          entries.map((entry) => file(...entry)),
          200_000,
        ).values(),
      ]);
      const needed = sum(entries.map(([, bytes]) => bytes));
      return needed <= 200_000 ? granted === needed : granted <= 200_000;
    }),
    SEED,
  );
});
