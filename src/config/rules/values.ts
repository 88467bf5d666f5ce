import { z } from "zod";

// The basic value types of settings. Flags arrive as text and YAML is loosely typed, so each accepts the usual
// spellings. Every error message completes the sentence "It must be …".

const normalise = (value: unknown): unknown => (typeof value === "string" ? value.trim().toLowerCase() : value);

export function choice<const T extends readonly [string, ...string[]]>(values: T): z.ZodType<T[number]> {
  return z.preprocess(normalise, z.enum(values, { error: `one of ${values.join(", ")}` }));
}

/** YAML reads the shell commands `true` and `false` as booleans, and a name such as `2026` as a number. */
export const text: z.ZodType<string> = z.preprocess(
  (value) => (typeof value === "boolean" || typeof value === "number" ? String(value) : value),
  z.string({ error: "text" }).trim().min(1, { error: "text that is not empty" }),
);

export function matching(pattern: RegExp, expected: string): z.ZodType<string> {
  return text.refine((value) => pattern.test(value), { error: expected });
}

const parseIfNumeric = (value: unknown): unknown =>
  typeof value === "string" && /^\s*\$?\d*\.?\d+\s*$/.test(value) ? Number(value.replace("$", "")) : value;

export function positive(most: number): z.ZodType<number> {
  const error = `a number above 0 and at most ${most}`;
  return z.preprocess(parseIfNumeric, z.number({ error }).positive({ error }).max(most, { error }));
}

export function atMost(most: number): z.ZodType<number> {
  const error = `a number from 0 to ${most}`;
  return z.preprocess(parseIfNumeric, z.number({ error }).min(0, { error }).max(most, { error }));
}

export function count(least: number, most: number): z.ZodType<number> {
  const error = `a whole number from ${least} to ${most}`;
  return z.preprocess(parseIfNumeric, z.int({ error }).min(least, { error }).max(most, { error }));
}

export const yesNo: z.ZodType<boolean> = z.union([z.boolean(), z.preprocess(normalise, z.stringbool())], {
  error: "true or false",
});

/** A list, or its items in one comma-separated string. */
export function listOf<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z.preprocess(
    (value) => (typeof value === "string" ? value.split(",") : value),
    z.array(item, { error: "a list" }),
  );
}

export function mapOf<const K extends readonly [string, ...string[]], V>(
  keys: K,
  value: z.ZodType<V>,
): z.ZodType<Partial<Record<K[number], V>>> {
  return z.partialRecord(z.enum(keys), value, { error: `a mapping whose keys are among ${keys.join(", ")}` });
}
