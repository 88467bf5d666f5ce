import type { ServerHttp2Stream } from "node:http2";
import { Duplex } from "node:stream";

/**
 * Presents a connection from inside the sandbox as a socket that an HTTP server can accept. The supervisor's servers
 * listen on no port, because another process on the host could otherwise get a credential added to its requests.
 */
export class SandboxSocket extends Duplex {
  readonly remoteAddress = "sandbox";

  constructor(
    private readonly stream: ServerHttp2Stream,
    private readonly onTraffic: () => void,
  ) {
    super();
    stream.on("data", (chunk: Buffer) => {
      onTraffic();
      if (!this.push(chunk)) stream.pause();
    });
    stream.on("end", () => this.push(null));
    // After a clean end, the buffered data must still be readable.
    stream.on("close", () => (stream.readableEnded && this.writableEnded) || this.destroy());
    this.on("error", () => {});
  }

  get readyState(): string {
    return this.destroyed ? "closed" : "open";
  }

  /** Does nothing, because the job's deadline is the only timeout. */
  setTimeout(): this {
    return this;
  }

  override _read(): void {
    this.stream.resume();
  }

  override _write(chunk: Buffer, _encoding: string, done: (error?: Error | null) => void): void {
    this.onTraffic();
    this.stream.write(chunk, done);
  }

  override _writev(chunks: { chunk: Buffer }[], done: (error?: Error | null) => void): void {
    this._write(Buffer.concat(chunks.map(({ chunk }) => chunk)), "buffer", done);
  }

  override _final(done: () => void): void {
    this.stream.end(done);
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.stream.close();
    done(error);
  }
}
