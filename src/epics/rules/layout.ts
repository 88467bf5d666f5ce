// Arranges an epic's stories for the terminal and the page. Each story comes after those that it depends on.

interface Story {
  file: string;
  depends_on: string[];
}

/** How many stories there are in the longest chain under each, by file. */
export function measureDepths(stories: readonly Story[]): Map<string, number> {
  const depths = new Map<string, number>();
  for (const { file, depends_on } of stories)
    depths.set(file, Math.max(-1, ...depends_on.map((parent) => depths.get(parent) ?? 0)) + 1);
  return depths;
}

/** A deeper tree is drawn at this depth, so that a long chain still fits the screen. */
const MAX_INDENT = 8;

/** A story hangs under its deepest parent. `others` are the parents that its place in the tree does not show. */
export function drawTree<T extends Story>(stories: readonly T[]): { story: T; prefix: string; others: string[] }[] {
  const depths = measureDepths(stories);
  const children = new Map<string | undefined, T[]>();
  for (const story of stories) {
    const parent = story.depends_on.findLast((file) => depths.get(file) === (depths.get(story.file) ?? 0) - 1);
    children.set(parent, [...(children.get(parent) ?? []), story]);
  }
  function draw(
    parent: string | undefined,
    indent: readonly string[],
  ): { story: T; prefix: string; others: string[] }[] {
    return (children.get(parent) ?? []).flatMap((story, index, siblings) => {
      const isLast = index === siblings.length - 1;
      const prefix = indent.slice(0, MAX_INDENT).join("") + (isLast ? "└─ " : "├─ ");
      const others = story.depends_on.filter((file) => file !== parent || indent.length > MAX_INDENT);
      return [{ story, prefix, others }, ...draw(story.file, [...indent, isLast ? "   " : "│  "])];
    });
  }
  return draw(undefined, []);
}
