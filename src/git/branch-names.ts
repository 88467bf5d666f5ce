import { InputError } from "../lib/errors.js";
import type { Checkout } from "./checkout.js";

/** The branch names in use, in a checkout and on its origin. */
export class BranchNames {
  constructor(
    private readonly checkout: Checkout,
    private readonly onOrigin: ReadonlySet<string>,
  ) {}

  async has(branch: string): Promise<boolean> {
    return this.onOrigin.has(branch) || (await this.checkout.resolveCommit(`refs/heads/${branch}`)) !== undefined;
  }

  /** git cannot have both a branch `story` and a branch `story/x`. */
  async checkRoomFor(branch: string): Promise<void> {
    const parts = branch.split("/");
    for (let length = 1; length < parts.length; length++) {
      const parent = parts.slice(0, length).join("/");
      if (await this.has(parent))
        throw new InputError(
          `The branch "${parent}" exists, so git cannot create "${branch}". Rename it, or, outside the lab loop, choose another develop_branch_prefix.`,
        );
    }
  }
}
