import { getErrorMessage } from "../../lib/errors.js";

/** The result of one of `doctor`'s checks. A warning does not prevent a story from running. */
export interface Diagnosis {
  name: string;
  status: "ok" | "warn" | "fail" | "skipped";
  /** For a warning or a failure, this ends with how to fix it. */
  detail: string;
}

export type Outcome = string | Omit<Diagnosis, "name">;

export const warn = (detail: string): Outcome => ({ status: "warn", detail });
export const skipped = (detail: string): Outcome => ({ status: "skipped", detail });

/** Collects diagnoses. A thrown error is recorded as a failure, and its message says how to fix it. */
export class Diagnoses {
  readonly found: Diagnosis[] = [];

  constructor(private readonly onFound: (diagnosis: Diagnosis) => void) {}

  note(name: string, outcome: Outcome): void {
    const diagnosis: Diagnosis = {
      name,
      ...(typeof outcome === "string" ? { status: "ok", detail: outcome } : outcome),
    };
    this.found.push(diagnosis);
    this.onFound(diagnosis);
  }

  /** One cause can make several checks fail. It is reported only for the first. */
  fail(name: string, detail: string): void {
    const first = this.found.find((each) => each.status === "fail" && each.detail === detail);
    this.note(name, first ? skipped(`see "${first.name}"`) : { status: "fail", detail });
  }

  /** Returns the result of `look`. If that throws, it records a failure and returns undefined. */
  async attempt<T>(name: string, look: () => Promise<T>, judge?: (value: T) => Outcome): Promise<T | undefined> {
    try {
      const value = await look();
      if (judge) this.note(name, judge(value));
      return value;
    } catch (error) {
      this.fail(name, getErrorMessage(error));
      return undefined;
    }
  }

  async check(name: string, look: () => Promise<Outcome>): Promise<boolean> {
    return (await this.attempt(name, look, (outcome) => outcome)) !== undefined;
  }
}
