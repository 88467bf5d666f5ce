const MAX_LENGTH = 200;

/** The one spelling of a name, whichever client sent it. */
export function canonical(name: string): string {
  return name.replaceAll("\\", "/").normalize("NFC");
}

export function isAllowed(name: string): boolean {
  if (Buffer.byteLength(name) > MAX_LENGTH || name.includes("\0")) return false;
  return name.split("/").every((part) => part !== "" && part !== "." && part !== "..");
}
