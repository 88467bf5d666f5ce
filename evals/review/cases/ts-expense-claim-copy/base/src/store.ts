import type { Details } from "./details.ts";

export interface Claim {
  id: number;
  employee: string;
  state: "draft" | "submitted";
  details: Details;
}

export class ClaimStore {
  #claims = new Map<number, Claim>();
  #nextId = 1;

  create(employee: string, details: Details): Claim {
    const claim: Claim = { id: this.#nextId++, employee, state: "draft", details };
    this.#claims.set(claim.id, structuredClone(claim));
    return claim;
  }

  get(id: number): Claim | undefined {
    return structuredClone(this.#claims.get(id));
  }
}
