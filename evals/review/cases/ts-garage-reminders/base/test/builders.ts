import type { Booking } from "../src/bookings.ts";
import { type Customer, register } from "../src/customers.ts";
import { HOUR } from "../src/time.ts";

export const NOW = Date.UTC(2024, 5, 3, 8);

export function aCustomer(changes: Partial<Customer> = {}): Customer {
  return { ...register("c1", "phone-1"), ...changes };
}

export function aBooking(changes: Partial<Booking> = {}): Booking {
  return { id: "b1", customerId: "c1", service: "Brake check", startsAt: NOW + 2 * HOUR, cancelled: false, ...changes };
}
