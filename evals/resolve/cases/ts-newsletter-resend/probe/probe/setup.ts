import { Mailer } from "../src/mailer.ts";
import { Readers } from "../src/readers.ts";

export const [A, B, C] = ["a@example.org", "b@example.org", "c@example.org"];
export const issue = { id: "one", subject: "One", body: "Text." };

export function setup(...failing: string[]) {
  const readers = new Readers();
  for (const address of [A, B, C]) readers.subscribe(address);
  const got: string[] = [];
  const down = new Set(failing);
  const mailer = new Mailer(readers, ({ to }) => {
    if (down.has(to)) throw new Error("try later");
    got.push(to);
  });
  return { readers, mailer, got, down };
}
