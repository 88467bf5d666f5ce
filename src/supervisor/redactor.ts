import { listSpellings, REDACTED } from "../lib/secrets.js";

/** Redacts a stream of bytes. It holds back only a suffix that could be the start of a secret. */
export class Redactor {
  /** Whether it has redacted anything. */
  found = false;
  private readonly secrets: Buffer[];
  private held: Buffer = Buffer.alloc(0);

  constructor(secrets: readonly string[]) {
    this.secrets = listSpellings(secrets).map((secret) => Buffer.from(secret));
  }

  pass(chunk: Buffer): Buffer {
    let bytes = this.held.length > 0 ? Buffer.concat([this.held, chunk]) : chunk;
    for (const secret of this.secrets) {
      if (!bytes.includes(secret)) continue;
      this.found = true;
      bytes = Buffer.from(bytes.toString("latin1").replaceAll(secret.toString("latin1"), REDACTED), "latin1");
    }
    const cut = Math.min(bytes.length, ...this.secrets.map((secret) => findPartialMatch(bytes, secret)));
    this.held = bytes.subarray(cut);
    return bytes.subarray(0, cut);
  }

  rest(): Buffer {
    return this.held;
  }
}

/** Returns the index of the longest suffix of `bytes` that is a prefix of `secret`. */
function findPartialMatch(bytes: Buffer, secret: Buffer): number {
  const first = secret.subarray(0, 1);
  let at = bytes.indexOf(first, Math.max(0, bytes.length - secret.length + 1));
  while (at !== -1 && !bytes.subarray(at).equals(secret.subarray(0, bytes.length - at)))
    at = bytes.indexOf(first, at + 1);
  return at === -1 ? bytes.length : at;
}
