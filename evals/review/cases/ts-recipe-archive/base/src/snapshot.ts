import { type Recipe, RecipeBox } from "./box.ts";

const VERSION = 1;

export function toJson(box: RecipeBox): string {
  return JSON.stringify({ version: VERSION, recipes: box.list() }, null, 2);
}

export function fromJson(text: string): RecipeBox {
  const data = JSON.parse(text) as { version: number; recipes: Recipe[] };
  if (data.version !== VERSION) throw new Error(`unsupported version: ${data.version}`);
  const box = new RecipeBox();
  for (const recipe of data.recipes) box.add(recipe);
  return box;
}
