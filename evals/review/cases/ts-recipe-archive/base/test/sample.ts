import { RecipeBox } from "../src/box.ts";

export function sampleBox(): RecipeBox {
  const box = new RecipeBox();
  box.add({ slug: "soup", title: "Pumpkin soup", serves: 8, ingredients: ["pumpkin", "onion"] });
  box.add({ slug: "dal", title: "Dal", serves: 6, ingredients: ["lentils", "onion"] });
  return box;
}

export const slugs = (recipes: { slug: string }[]): string[] => recipes.map((recipe) => recipe.slug);
