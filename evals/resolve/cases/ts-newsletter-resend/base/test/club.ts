import { Mailer } from "../src/mailer.ts";
import type { Message } from "../src/message.ts";
import { Readers } from "../src/readers.ts";

export const [A, B, C] = ["a@example.org", "b@example.org", "c@example.org"];
export const spring = { id: "spring", subject: "Spring walks", body: "Boots on." };

export function club() {
  const readers = new Readers();
  for (const address of [A, B, C]) readers.subscribe(address);
  const outbox: Message[] = [];
  const down = new Set<string>();
  const mailer = new Mailer(readers, (message) => {
    if (down.has(message.to)) throw new Error("try later");
    outbox.push(message);
  });
  return { readers, mailer, outbox, down };
}
