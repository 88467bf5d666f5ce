import type { Environment } from "./environment.js";

export const REDACTED = "[redacted]";

const SECRET_NAME = /(?:(?:^|_)PAT|(?:^|_|API|ACCESS|SECRET)KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$/i;

/** The credentials in an environment: variables that are named like one, and the passwords in addresses. */
export function listSecrets(env: Environment): string[] {
  return Object.entries(env).flatMap(([name, value = ""]) => {
    if (SECRET_NAME.test(name)) return value.startsWith("/") && !/[+=]/.test(value) ? [] : value.trim();
    const password = /^\w[\w+]*:\/\/[^\s/:@]*:([^\s/]+)@/.exec(value)?.[1];
    return password ? [password, decodePercent(password)] : [];
  });
}

export function decodePercent(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/**
 * Each secret as it is, JSON-escaped and URL-encoded, longest first. Short values and plain words are left out, because
 * they would match ordinary text.
 */
export function listSpellings(secrets: readonly string[]): string[] {
  const distinctive = secrets
    .map((secret) => secret.trim())
    .filter((secret) => !/^(?:.{0,7}|[a-z]{0,15})$/s.test(secret));
  const spellings = distinctive.flatMap((secret) => [
    secret,
    JSON.stringify(secret).slice(1, -1),
    new URLSearchParams({ _: secret }).toString().slice(2),
  ]);
  return [...new Set(spellings)].sort((a, b) => b.length - a.length);
}

export function redact(text: string, secrets: readonly string[]): string {
  return listSpellings(secrets).reduce((out, secret) => out.replaceAll(secret, REDACTED), text);
}

/** Redacts every string in JSON-like data. */
export function redactAll<T>(data: T, secrets: readonly string[]): T {
  if (typeof data === "string") return redact(data, secrets) as T;
  if (Array.isArray(data)) return data.map((item) => redactAll(item, secrets)) as T;
  if (typeof data !== "object" || data === null || Object.getPrototypeOf(data) !== Object.prototype) return data;
  return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, redactAll(value, secrets)])) as T;
}
