import { appendFileSync, existsSync, readFileSync } from "node:fs";

export function append(file: string, record: object): void {
  appendFileSync(file, `${JSON.stringify(record)}\n`);
}

export function readAll<T>(file: string): T[] {
  if (!existsSync(file)) return [];
  return readFileSync(file, "utf8")
    .split("\n")
    .filter((line) => line !== "")
    .map((line) => JSON.parse(line) as T);
}
