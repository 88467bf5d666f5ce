import type { RecipeBox } from "./box.ts";

export function printIndex(box: RecipeBox): string {
  const lines = box.list().map((recipe) => `${recipe.title} (serves ${recipe.serves})`);
  return lines.join("\n");
}
