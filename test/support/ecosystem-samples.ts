import { detect } from "../../src/checks/ecosystems/index.js";
import { treeOf } from "./trees.js";

/**
 * A small project of each ecosystem, by its name. Each file of `tests` declares one test, with "adds" in its name, and
 * mentions another in a comment and in a string. `skip` is an edit that disables the test, and `ASSERT` stands for
 * its assertion. `code` has a function that returns `a + b`, and another.
 */
export const SAMPLES = {
  Node: {
    code: {
      path: "add.ts",
      text: "// é\nfunction add(a: number, b: number) {\n  return a + b;\n}\nconst one = () => 2 - 1;\n",
    },
    manifest: "package.json",
    files: { "package.json": '{ "scripts": { "typecheck": "tsc" }, "dependencies": { "a": "1" } }', "add.js": "" },
    tests: ["add.test.js", "add.test.ts", "add.test.tsx"].map((path) => ({
      path,
      text: '// test("old", f);\nconst text = `\ntest("quoted", f);`;\ntest("adds", () => {\n  log("should add");\n  ASSERT\n});\n',
      assertion: "assert.equal(add(1, 2), 3);",
      skip: ['test("adds"', 'test.skip("adds"'],
    })),
  },
  Python: {
    code: { path: "add.py", text: "# é\ndef add(a, b):\n    return a + b\ndef one():\n    return 2 - 1\n" },
    manifest: "pyproject.toml",
    files: { "pyproject.toml": "[tool.ruff]\n", "add.py": "" },
    tests: [
      {
        path: "test_add.py",
        text: '# def test_old(): pass\nTEXT = """\ndef test_quoted(): pass\n"""\ndef test_adds():\n    log("should add")\n    ASSERT\n',
        assertion: "assert add(1, 2) == 3",
        skip: ["def test_adds", '@pytest.mark.skipif(True, reason="slow")\ndef test_adds'],
      },
    ],
  },
  Go: {
    code: {
      path: "add.go",
      text: "package add\n// é\nfunc Add(a, b int) int {\n\treturn a + b\n}\nfunc One() int { return 2 - 1 }\n",
    },
    manifest: "go.mod",
    files: { "go.mod": "module add\n\ngo 1.22\n", "add.go": "" },
    tests: [
      {
        path: "add_test.go",
        text: 'package add\n\n// func TestOld() {}\nconst text = `\nfunc TestQuoted() {}`\n\nfunc TestAdds(t *testing.T) {\n\tlog("should add")\n\tASSERT\n}\n',
        assertion: "if Add(1, 2) != 3 { t.Fail() }",
        skip: ["\tlog(", "\tt.SkipNow()\n\tlog("],
      },
    ],
  },
  Rust: {
    code: { path: "src/lib.rs", text: "// é\nfn add(a: u8, b: u8) -> u8 {\n    a + b\n}\nfn one() -> u8 { 2 - 1 }\n" },
    manifest: "Cargo.toml",
    files: { "Cargo.toml": '[package]\nname = "add"\n', "src/lib.rs": "" },
    tests: [
      {
        path: "tests/add.rs",
        text: '// #[test] fn old() {}\nconst TEXT: &str = "\n#[test] fn quoted() {}";\n\n/// Small numbers.\n#[tokio::test]\nasync fn adds() {\n    log("should add");\n    ASSERT\n}\n',
        assertion: "assert_eq!(add(1, 2), 3);",
        skip: ["#[tokio::test]", "#[ignore]\n// Slow.\n#[tokio::test]"],
      },
      {
        path: "tests/properties.rs",
        text: 'proptest! {\n    // #[test] fn old() {}\n    fn helper() { "#[test] fn quoted() {}"; }\n    #[test]\n    fn adds(a in 0..9) {\n        log("should add");\n        ASSERT\n    }\n}\n',
        assertion: "prop_assert_eq!(add(a, 0), a);",
        skip: ["    #[test]\n", "    #[ignore]\n    #[test]\n"],
      },
    ],
  },
  Java: {
    code: {
      path: "Add.java",
      text: "// é\nclass Add {\n  int add(int a, int b) {\n    return a + b;\n  }\n  int one() { return 2 - 1; }\n}\n",
    },
    manifest: "pom.xml",
    files: { "pom.xml": "<project/>", "src/main/java/Add.java": "" },
    tests: [
      {
        path: "src/test/java/AddTest.java",
        text: 'class AddTest {\n  // @Test void old() {}\n  String text = "@Test void quoted() {}";\n  @ParameterizedTest\n  @ValueSource(ints = {1, 2})\n  void adds(int a) {\n    log("should add");\n    ASSERT\n  }\n}\n',
        assertion: "assertEquals(a, add(a, 0));",
        skip: ["@ParameterizedTest", '@Disabled("slow") @ParameterizedTest'],
      },
      {
        path: "src/test/kotlin/AddTest.kt",
        text: 'class AddTest {\n  // @Test fun old() {}\n  val text = "@Test fun quoted() {}"\n\n  @Test\n  fun `adds two numbers`() {\n    log("should add")\n    ASSERT\n  }\n}\n',
        assertion: "assertEquals(3, add(1, 2))",
        skip: ["  @Test\n", "  @Disabled\n  @Test\n"],
      },
    ],
  },
};

export function listSampleFiles({ files, tests }) {
  const testFiles = tests.map(({ path, text, assertion }) => [path, text.replace("ASSERT", assertion)]);
  return { ...files, ...Object.fromEntries(testFiles) };
}

/** What is detected in one repo that has all of the samples. */
export function detectEverySample() {
  return detect(treeOf(Object.assign({}, ...Object.values(SAMPLES).map(listSampleFiles))));
}
