import { type Product, SETUP_CENTS, unitCents } from "./prices.ts";

export interface Order {
  product: Product;
  copies: number;
  day: string;
}

export interface Quote {
  cents: number;
}

export function quote(order: Order): Quote {
  if (!Number.isInteger(order.copies) || order.copies < 1) throw new RangeError("order at least one copy");
  return { cents: SETUP_CENTS + order.copies * unitCents(order.product, order.copies) };
}
