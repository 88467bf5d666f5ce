// Epics whose stories are named by a word, and agents that tell from the prompt which story they have.
import { join } from "node:path";
import { coderDone, lgtm, write } from "./script.js";
import { writeFiles } from "./world.js";

export const DIAMOND = { a: [], b: ["a"], c: ["a"], d: ["b", "c"], e: ["d"] };

export function storyText(name, parents = []) {
  const frontmatter = parents.length > 0 ? `---\ndepends_on: [${parents.map((parent) => `${parent}.md`)}]\n---\n` : "";
  return `${frontmatter}# Add ${name}\n\nThis is story:${name}.\n\n## Acceptance criteria\n\n- ${name}.txt exists\n`;
}

/** Writes a folder with a story for each key of `graph`, which depends on those in its value. */
export function writeEpic(world, graph, files = {}) {
  const folder = world.folder("epic");
  const stories = Object.entries(graph).map(([name, parents]) => [`${name}.md`, storyText(name, parents)]);
  writeFiles(folder, {
    "README.md": "# The feature\n\nEvery file ends in .txt.\n",
    ...Object.fromEntries(stories),
    ...files,
  });
  return { folder, file: (name) => join(folder, `${name}.md`) };
}

const sessions = new Map();

/** `merge` for a conflict job. A resumed session is not told its story again. */
export function storyOf({ prompt, session }) {
  const name = /Merge the work that/.test(prompt) ? "merge" : /This is story:(\w+)/.exec(prompt)?.[1];
  if (name) sessions.set(session, name);
  return name ?? sessions.get(session);
}

/** Each coder writes its own file and runs its entry of `more`, and every reviewer approves. */
export function building(more = {}) {
  return (turn) => {
    const name = storyOf(turn);
    if (turn.role !== "coder") return lgtm();
    const own = name === "merge" ? "" : write({ [`${name}.txt`]: `${name}\n` });
    return `${own}\n${more[name] ?? ""}\n${coderDone(`Wrote the part called ${name}.`)}`;
  };
}

/** The stories whose coders have had a turn, once for each. */
export const coded = (world) => world.model.turns.filter(({ role }) => role === "coder").map(storyOf);

export const byName = ({ stories }) =>
  Object.fromEntries(stories.map((story) => [story.file.replace(".md", ""), story]));

export const statesOf = ({ stories }) =>
  Object.fromEntries(stories.map(({ file, state }) => [file.replace(".md", ""), state]));

export const numberOf = ({ pr_url }) => Number(pr_url.split("/").at(-1));
