export interface Recipe {
  slug: string;
  title: string;
  serves: number;
  ingredients: string[];
}

export class RecipeBox {
  #recipes = new Map<string, Recipe>();

  add(recipe: Recipe): void {
    if (this.#recipes.has(recipe.slug)) throw new Error(`duplicate recipe: ${recipe.slug}`);
    this.#recipes.set(recipe.slug, structuredClone(recipe));
  }

  get(slug: string): Recipe {
    return structuredClone(this.#find(slug));
  }

  remove(slug: string): void {
    this.#find(slug);
    this.#recipes.delete(slug);
  }

  list(): Recipe[] {
    return [...this.#recipes.values()]
      .map((recipe) => structuredClone(recipe))
      .sort((a, b) => a.title.localeCompare(b.title, "en"));
  }

  #find(slug: string): Recipe {
    const recipe = this.#recipes.get(slug);
    if (!recipe) throw new Error(`unknown recipe: ${slug}`);
    return recipe;
  }
}
