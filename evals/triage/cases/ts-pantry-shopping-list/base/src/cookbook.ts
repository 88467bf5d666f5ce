import { counted, itemName } from "./values.ts";

export interface Recipe {
  readonly title: string;
  readonly serves: number;
  readonly ingredients: readonly { item: string; grams: number }[];
}

export class Cookbook {
  #recipes = new Map<string, Recipe>();

  add(recipe: Recipe): void {
    const stored = Object.freeze({
      title: recipe.title,
      serves: counted(recipe.serves, "serves"),
      ingredients: recipe.ingredients.map(({ item, grams }) => ({
        item: itemName(item),
        grams: counted(grams, "grams"),
      })),
    });
    this.#recipes.set(stored.title, stored);
  }

  get(title: string): Recipe {
    const recipe = this.#recipes.get(title);
    if (!recipe) throw new RangeError(`no recipe for ${title}`);
    return recipe;
  }
}
