export type Product = "flyer" | "poster";

export const SETUP_CENTS = 1250;

const UNIT_CENTS: Record<Product, { standard: number; bulk: number }> = {
  flyer: { standard: 12, bulk: 9 },
  poster: { standard: 240, bulk: 190 },
};

export function unitCents(product: Product, copies: number): number {
  return UNIT_CENTS[product][copies >= 500 ? "bulk" : "standard"];
}
