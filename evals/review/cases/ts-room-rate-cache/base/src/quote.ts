import type { Rates } from "./rates.ts";

const LONG_STAY_NIGHTS = 7;
const LONG_STAY_PERCENT = 10;

export interface Quote {
  nightly: number;
  discount: number;
  total: number;
}

export async function quote(rates: Rates, roomType: string, nights: number): Promise<Quote> {
  if (!Number.isInteger(nights) || nights < 1) throw new RangeError("a stay is at least one night");
  const nightly = await rates.nightly(roomType);
  const gross = nightly * nights;
  const discount = nights >= LONG_STAY_NIGHTS ? Math.floor((gross * LONG_STAY_PERCENT) / 100) : 0;
  return { nightly, discount, total: gross - discount };
}
