import { InputError } from "../lib/errors.js";

/** Collects all that would have something refused, where a run stops at the first. */
export class Problems {
  private readonly messages: Set<string>;

  constructor(known: readonly string[] = []) {
    this.messages = new Set(known);
  }

  get all(): string[] {
    return [...this.messages];
  }

  add(message: string): void {
    this.messages.add(message);
  }

  /** The step's result, or null if it is refused. */
  async during<T>(step: () => Promise<T> | T): Promise<T | null> {
    try {
      return await step();
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.messages.add(error.message);
      return null;
    }
  }
}
