import { z } from "zod";

/** Where the base commit's packages come from. */
export const needsSchema = z.object({
  ecosystems: z.array(z.string()),
  /** The public registries of those ecosystems. */
  hosts: z.array(z.string()),
  /** The lines of its .npmrc files that name a registry, or the variable that holds a token. */
  npmrc: z.array(z.tuple([z.string(), z.string()])),
  /** The addresses of the git repositories that it installs from. */
  gitDependencies: z.array(z.string()).default([]),
});
export type Needs = z.infer<typeof needsSchema>;

export const NO_NEEDS: Needs = { ecosystems: [], hosts: [], npmrc: [], gitDependencies: [] };
