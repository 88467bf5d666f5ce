import assert from "node:assert/strict";
import { test } from "node:test";
import { book, cancel } from "../src/bookings.ts";
import { changePhone, register, verifyPhone } from "../src/customers.ts";
import { formatTime, HOUR } from "../src/time.ts";
import { aBooking, aCustomer, NOW } from "./builders.ts";

test("a phone number is required", () => {
  assert.throws(() => register("c1", " "), /required/);
});

test("a new number has to be verified again", () => {
  const customer = verifyPhone(aCustomer());
  assert.equal(changePhone(customer, "phone-1").phoneVerified, true);
  assert.equal(changePhone(customer, "phone-2").phoneVerified, false);
});

test("a slot takes one booking", () => {
  assert.throws(() => book([aBooking()], aBooking({ id: "b2" })), /taken/);
  assert.equal(book([aBooking()], aBooking({ id: "b2", startsAt: NOW + 3 * HOUR })).length, 2);
});

test("cancelling frees the slot", () => {
  assert.equal(book([cancel(aBooking())], aBooking({ id: "b2" })).length, 2);
});

test("times are shown in UTC", () => {
  assert.equal(formatTime(NOW), "2024-06-03 08:00 UTC");
});

test("slots that partly overlap clash", () => {
  for (const startsAt of [NOW + 1.5 * HOUR, NOW + 2.5 * HOUR]) {
    assert.throws(() => book([aBooking()], aBooking({ id: "b2", startsAt })), /taken/);
  }
});

test("booking and cancelling leave their input alone", () => {
  const diary = [aBooking()];
  book(diary, aBooking({ id: "b2", startsAt: NOW + 5 * HOUR }));
  cancel(diary[0]);
  assert.deepEqual(diary, [aBooking()]);
});
