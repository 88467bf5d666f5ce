import { expect, test } from "vitest";
import { renderProjectFile, withHostChoices } from "../../src/config/rules/first-config.js";
import { parseTomlMapping, parseYamlMapping } from "../../src/lib/documents.js";

const choices = { models: { claude: "opus" }, onlyTool: "claude" };

test.each([
  ["", {}],
  ["[ story_develop ] # ours\nmax_rounds = 3", { max_rounds: 3 }],
  ['[story_develop.default_models]\ncodex = "gpt"\n', { default_models: { claude: "opus", codex: "gpt" } }],
])("init adds to the host's TOML %j, and keeps what it has", (toml, kept) => {
  expect(parseTomlMapping(withHostChoices(toml, choices), "").story_develop).toEqual({
    only_tool: "claude",
    default_models: { claude: "opus" },
    ...kept,
  });
});

test("init leaves alone a TOML that its additions would break", () => {
  expect(withHostChoices("story_develop = { max_rounds = 3 }", choices)).toBeUndefined();
});

test("a command that init is told is written as text, whatever is in it", () => {
  const line = `make: "a" # b \\ 'c'`;
  expect(parseYamlMapping(renderProjectFile({ detected: [], testCommand: line }), "")).toEqual({
    develop_check_commands: { test: line },
  });
});
