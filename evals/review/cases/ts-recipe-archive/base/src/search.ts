import type { Recipe, RecipeBox } from "./box.ts";

export function search(box: RecipeBox, text: string): Recipe[] {
  const needle = text.trim().toLowerCase();
  return box
    .list()
    .filter((recipe) => [recipe.title, ...recipe.ingredients].some((field) => field.toLowerCase().includes(needle)));
}
