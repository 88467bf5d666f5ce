import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fromMarkdown } from "mdast-util-from-markdown";
import { parse as splitShellWords } from "shell-quote";
import { describe, expect, test } from "vitest";
import { renderPages } from "../../scripts/generate-docs.js";
import { createProgram } from "../../src/cli/program.js";
import { resolveSettings, WRITTEN_BY_RUNS } from "../../src/config/rules/resolve.js";
import { LAYER_KINDS, SETTING_ROWS } from "../../src/config/rules/table.js";
import { parseCase } from "../../src/evals/rules/case.js";
import { parseTomlMapping, parseYamlMapping } from "../../src/lib/documents.js";
import { parseDispatchConfig } from "../../src/trackers/rules/config.js";
import { ROOT } from "../support/programs.js";
import { layer } from "../support/records.js";

const PAGES = [
  "README.md",
  "CHANGELOG.md",
  ...readdirSync(join(ROOT, "docs"), { recursive: true })
    .filter((name) => name.endsWith(".md"))
    .map((name) => join("docs", name)),
];

const read = (page) => readFileSync(join(ROOT, page), "utf8");
const flatten = (node) => [node, ...(node.children ?? []).flatMap(flatten)];
const NODES = new Map(PAGES.map((page) => [page, flatten(fromMarkdown(read(page)))]));
const findNodes = (page, ...types) => NODES.get(page).filter(({ type }) => types.includes(type));

/** The anchors that GitHub gives to a page's headings. */
function listAnchors(page) {
  return findNodes(page, "heading").map((heading) =>
    flatten(heading)
      .map(({ value = "" }) => value)
      .join("")
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );
}

function listRelativeLinks(page) {
  return findNodes(page, "link", "image", "definition")
    .filter(({ url }) => !URL.canParse(url))
    .map(({ url }) => {
      const [path, anchor] = url.split("#");
      return { page, url, anchor, target: path ? join(dirname(page), path) : page };
    });
}

function listExamples(language) {
  const examples = PAGES.flatMap((page) =>
    findNodes(page, "code")
      .filter(({ lang }) => lang === language)
      .map(({ value }) => ({ page, text: value })),
  );
  expect(examples).not.toEqual([]);
  return examples;
}

describe("the generated reference", () => {
  test.each(Object.entries(renderPages()))("%s is what `npm run docs` writes", (page, text) => {
    expect(read(page)).toBe(text);
  });

  test("names every key and flag of the settings", () => {
    const page = read("docs/reference/settings.md");
    const names = SETTING_ROWS.flatMap(([, row]) => LAYER_KINDS.flatMap((kind) => row[kind] ?? []));
    expect(names.filter((name) => !new RegExp(`\`${name}[\` ]`).test(page))).toEqual([]);
  });
});

test("every setting that the manual, a prompt or a message names exists", () => {
  const known = SETTING_ROWS.flatMap(([, row]) => LAYER_KINDS.flatMap((kind) => row[kind]?.split(".")[0] ?? []));
  const files = ["src", "prompts"].flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true })
      .filter((name) => /\.(?:tsx?|md)$/.test(name))
      .map((name) => join(folder, name)),
  );
  const unknown = [...PAGES, ...files].flatMap((file) =>
    (read(file).match(/\bdevelop_[a-z_]+/g) ?? [])
      .filter((name) => !known.includes(name) && !WRITTEN_BY_RUNS.test(name))
      .map((name) => `${file}: ${name}`),
  );
  expect(unknown).toEqual([]);
});

describe("links", () => {
  const links = PAGES.flatMap(listRelativeLinks);

  test("every relative link leads to a file, and to a heading if it names one", () => {
    const broken = links.filter(
      ({ target, anchor }) => !existsSync(join(ROOT, target)) || (anchor && !listAnchors(target).includes(anchor)),
    );
    expect(broken.map(({ page, url }) => `${page}: ${url}`)).toEqual([]);
  });

  test("every page is listed in the README or in the reference's index", () => {
    const listed = links.filter(({ page }) => page.endsWith("README.md")).map(({ target }) => target);
    expect(PAGES.filter((page) => !listed.includes(page))).toEqual(["README.md"]);
  });
});

describe("examples", () => {
  const program = createProgram();

  /** The words of a command line that name no command or flag. */
  function findUnknownWords(words) {
    let command = program;
    const rest = words[0] === "develop" ? words.slice(1) : [...words];
    while (command.commands.length > 0 && !rest[0]?.startsWith("-")) {
      const name = rest.shift();
      command = command.commands.find((each) => each.name() === name);
      if (!command) return [name];
    }
    const flags = ["--help", ...command.options.flatMap(({ long, short }) => [long, short])];
    return rest.filter((word) => /^--?[a-z]/.test(word) && !flags.includes(word));
  }

  test("shell examples use only commands and flags that exist", () => {
    const unknown = listExamples("sh").flatMap(({ page, text }) =>
      [...text.matchAll(/^(?:\w+=\S+ )*story-develop (.*)/gm)].flatMap(([, line]) => {
        const words = splitShellWords(line.split(" | ")[0]).filter((word) => typeof word === "string");
        return findUnknownWords(words).map((word) => `${page}: ${word} in "${line}"`);
      }),
    );
    expect(unknown).toEqual([]);
  });

  test("YAML examples are valid project settings", () => {
    for (const { page, text } of listExamples("yaml").filter(({ text }) => !text.startsWith("# .github/")))
      expect(resolveSettings([layer("project", parseYamlMapping(text, page))]).notices, page).toEqual([]);
  });

  test("TOML examples are valid host config files or eval cases", () => {
    for (const { page, text } of listExamples("toml")) {
      const values = parseTomlMapping(text, page);
      if (values.case) {
        expect(() => parseCase("review", values, page)).not.toThrow();
      } else {
        expect(() => parseDispatchConfig(values, page)).not.toThrow();
        expect(resolveSettings([layer("host", values)]).notices, page).toEqual([]);
      }
    }
  });
});
