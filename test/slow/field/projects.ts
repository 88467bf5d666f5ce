// The projects of the field trial. Each has a small real `change` with a test, and a `breakage` that fails one of the
// project's own tests. A file is given as its text, or as a function of the text that it has.

const append = (text) => (old) => old + text;

const replace = (from, to) => (old) => {
  if (!old.includes(from)) throw new Error(`The source has no "${from}".`);
  return old.replace(from, to);
};

const PATCH = "java/com/github/difflib/patch";
const CSV = "java/org/apache/commons/csv";

export const PROJECTS = [
  {
    registry: "npm",
    name: "process-warning",
    version: "5.0.0",
    title: "Export a test for a warning's code",
    change: {
      "index.js": append("module.exports.hasCode = (warning, code) => warning.code === code.toUpperCase()\n"),
      "test/has-code.test.js": `'use strict'

const { test } = require('node:test')
const { createWarning, hasCode } = require('..')

test('hasCode ignores case', (t) => {
  t.assert.ok(hasCode(createWarning({ name: 'W', code: 'abc', message: 'm' }), 'abc'))
})
`,
    },
    breakage: { "index.js": replace("code.toUpperCase()", "code.toLowerCase()") },
  },
  {
    registry: "Debian",
    name: "node-bytes",
    version: "3.1.2",
    title: "Export the sum of two sizes",
    change: {
      "index.js": append("\nmodule.exports.add = function add(a, b) {\n  return parse(a) + parse(b);\n};\n"),
      "test/add.js": `'use strict';

var assert = require('assert');
var bytes = require('..');

describe('add', function () {
  it('adds two sizes', function () {
    assert.strictEqual(bytes.add('1kb', '1kb'), 2048);
  });
});
`,
    },
    breakage: { "index.js": replace("gb: 1 << 30", "gb: 1 << 29") },
  },
  {
    registry: "PyPI",
    name: "cachetools",
    version: "5.5.2",
    title: "Add a key function that looks at the first argument only",
    change: {
      "src/cachetools/keys.py": append(
        '\n\ndef firstkey(first, *args, **kwargs):\n    """Return a cache key for the first argument."""\n    return hashkey(first)\n',
      ),
      "tests/test_firstkey.py":
        "from cachetools import keys\n\n\ndef test_firstkey():\n    assert keys.firstkey(1, 2) == keys.hashkey(1)\n",
    },
    breakage: { "src/cachetools/keys.py": replace("return _HashedTuple(args)", "return _HashedTuple(())") },
  },
  {
    registry: "PyPI",
    name: "click",
    version: "8.2.1",
    title: "Add a helper that makes a list of strings",
    change: {
      "src/click/utils.py": append(
        '\n\ndef make_strs(values: cabc.Iterable[t.Any]) -> list[str]:\n    """Converts each value into a valid string."""\n    return [make_str(value) for value in values]\n',
      ),
      "tests/test_make_strs.py":
        'from click.utils import make_strs\n\n\ndef test_make_strs():\n    assert make_strs([b"a", 1]) == ["a", "1"]\n',
    },
    breakage: {
      "src/click/types.py": replace('{"1", "true", "t", "yes", "y", "on"}', '{"1", "true", "t", "yes", "y"}'),
    },
  },
  {
    registry: "the Go proxy",
    name: "github.com/google/uuid",
    version: "1.6.0",
    title: "Tell whether a UUID is the nil one",
    change: {
      "uuid.go": append(
        "\n// IsNil reports whether uuid is Nil.\nfunc (uuid UUID) IsNil() bool {\n\treturn uuid == Nil\n}\n",
      ),
      "nil_test.go":
        'package uuid\n\nimport "testing"\n\nfunc TestIsNil(t *testing.T) {\n\tif !Nil.IsNil() || New().IsNil() {\n\t\tt.Error("wrong answer")\n\t}\n}\n',
    },
    breakage: { "uuid.go": replace('copy(buf[:], "urn:uuid:")', 'copy(buf[:], "urn:guid:")') },
  },
  {
    registry: "the Go proxy",
    name: "github.com/sirupsen/logrus",
    version: "1.9.3",
    title: "Accept err as a level's name",
    change: {
      "logrus.go": replace('case "error":', 'case "err", "error":'),
      "short_test.go":
        'package logrus\n\nimport "testing"\n\nfunc TestParseShortError(t *testing.T) {\n\tif level, _ := ParseLevel("err"); level != ErrorLevel {\n\t\tt.Error(level)\n\t}\n}\n',
    },
    breakage: { "logrus.go": replace('case "warn", "warning":', 'case "warning":') },
  },
  {
    registry: "crates.io",
    name: "heck",
    version: "0.5.0",
    title: "Tell whether text is in kebab case",
    change: {
      "src/lib.rs": append(
        "\n/// Whether the text is in kebab case already.\npub fn is_kebab_case(text: &str) -> bool {\n    text.to_kebab_case() == text\n}\n",
      ),
      "tests/is_kebab.rs":
        '#[test]\nfn is_kebab_case() {\n    assert!(heck::is_kebab_case("a-b"));\n    assert!(!heck::is_kebab_case("aB"));\n}\n',
    },
    breakage: { "src/kebab.rs": replace('write!(f, "-")', 'write!(f, "+")') },
  },
  {
    registry: "crates.io",
    name: "semver",
    version: "1.0.26",
    title: "Tell whether a version is a pre-release",
    change: {
      "src/lib.rs": append(
        "\nimpl Version {\n    /// Whether it has a pre-release identifier.\n    pub fn is_prerelease(&self) -> bool {\n        !self.pre.is_empty()\n    }\n}\n",
      ),
      "tests/test_version.rs": append(
        '\n#[test]\nfn test_is_prerelease() {\n    assert!(version("1.0.0-rc.1").is_prerelease());\n}\n',
      ),
    },
    breakage: {
      "src/eval.rs": replace("Op::Greater => matches_greater(cmp, ver)", "Op::Greater => matches_less(cmp, ver)"),
    },
  },
  {
    registry: "Debian",
    name: "java-diff-utils",
    version: "4.9",
    title: "Tell whether a chunk has no lines",
    change: {
      [`java-diff-utils/src/main/${PATCH}/Chunk.java`]: replace(
        "        return lines.size();\n    }\n",
        "$&\n    public boolean isEmpty() {\n        return size() == 0;\n    }\n",
      ),
      [`java-diff-utils/src/test/${PATCH}/EmptyChunkTest.java`]: `package com.github.difflib.patch;

public class EmptyChunkTest {
    @org.junit.jupiter.api.Test
    public void testIsEmpty() {
        org.junit.jupiter.api.Assertions.assertTrue(new Chunk<>(0, new String[0]).isEmpty());
    }
}
`,
    },
    breakage: {
      [`java-diff-utils/src/main/${PATCH}/Chunk.java`]: replace("return lines.size();", "return lines.size() + 1;"),
    },
  },
  {
    registry: "Debian",
    name: "commons-csv",
    version: "1.9.0",
    title: "Tell whether a record has no values",
    change: {
      [`src/main/${CSV}/CSVRecord.java`]: replace(
        "        return values.length;\n    }\n",
        "$&\n    /**\n     * Tests for values.\n     *\n     * @return whether it has none.\n     */\n    public boolean isEmpty() {\n        return size() == 0;\n    }\n",
      ),
      [`src/test/${CSV}/CSVRecordTest.java`]: replace(
        "    @Test\n",
        "    @Test\n    public void testIsEmpty() {\n        assertFalse(record.isEmpty());\n    }\n\n$&",
      ),
    },
    breakage: { [`src/main/${CSV}/CSVRecord.java`]: replace("return values.length;", "return values.length + 1;") },
  },
];
