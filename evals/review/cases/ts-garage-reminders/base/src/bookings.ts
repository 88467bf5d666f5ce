import { HOUR } from "./time.ts";

export interface Booking {
  readonly id: string;
  readonly customerId: string;
  readonly service: string;
  readonly startsAt: number;
  readonly cancelled: boolean;
}

const SLOT = HOUR;

export function book(diary: readonly Booking[], booking: Booking): Booking[] {
  const clash = diary.some((other) => !other.cancelled && Math.abs(other.startsAt - booking.startsAt) < SLOT);
  if (clash) throw new Error("that slot is taken");
  return [...diary, booking];
}

export function cancel(booking: Booking): Booking {
  return { ...booking, cancelled: true };
}
