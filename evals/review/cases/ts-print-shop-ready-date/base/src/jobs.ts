import type { Order, Quote } from "./quote.ts";
import { append, readAll } from "./spool.ts";

const PAYMENT_DAYS = 10;

export interface Job extends Order {
  cents: number;
  payBy: string;
}

export function addWorkingDays(day: string, count: number): string {
  const date = new Date(`${day}T00:00:00Z`);
  for (let left = count; left > 0; ) {
    date.setUTCDate(date.getUTCDate() + 1);
    if (date.getUTCDay() !== 0 && date.getUTCDay() !== 6) left--;
  }
  return date.toISOString().slice(0, 10);
}

export function accept(file: string, order: Order, agreed: Quote): Job {
  const job = { ...order, cents: agreed.cents, payBy: addWorkingDays(order.day, PAYMENT_DAYS) };
  append(file, job);
  return job;
}

export function queued(file: string): Job[] {
  return readAll<Job>(file);
}
