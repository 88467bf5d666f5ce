import { closeSync, openSync, writeFileSync } from "node:fs";
import type { Redactor } from "./redactor.js";

const TAIL_BYTES = 1024 * 1024;

/** A log that keeps the start and the end of any amount of output in constant memory, with known secrets redacted. */
export class BoundedLog {
  bytesSeen = 0;
  private readonly fd: number;
  private readonly tail: Buffer[] = [];
  private tailBytes = 0;
  private dropped = 0;

  constructor(
    path: string,
    private room: number,
    private readonly redactor: Redactor,
  ) {
    this.fd = openSync(path, "w");
  }

  write(chunk: Buffer): void {
    this.bytesSeen += chunk.length;
    this.keep(this.redactor.pass(chunk));
  }

  private keep(chunk: Buffer): void {
    const head = chunk.subarray(0, this.room);
    if (head.length > 0) writeFileSync(this.fd, head);
    this.room -= head.length;
    if (head.length === chunk.length) return;
    this.tail.push(chunk.subarray(head.length));
    this.tailBytes += chunk.length - head.length;
    while (this.tailBytes - (this.tail[0]?.length ?? 0) >= TAIL_BYTES) {
      const oldest = this.tail.shift()?.length ?? 0;
      this.tailBytes -= oldest;
      this.dropped += oldest;
    }
  }

  close(): void {
    this.keep(this.redactor.rest());
    if (this.dropped > 0) writeFileSync(this.fd, `\n[${this.dropped} bytes left out]\n`);
    writeFileSync(this.fd, Buffer.concat(this.tail));
    closeSync(this.fd);
  }
}
