import { compose } from "./message.ts";
import type { Issue, Transport } from "./message.ts";
import type { Readers } from "./readers.ts";

export interface Report {
  sent: string[];
  failed: string[];
}

export class Mailer {
  #readers: Readers;
  #transport: Transport;

  constructor(readers: Readers, transport: Transport) {
    this.#readers = readers;
    this.#transport = transport;
  }

  send(issue: Issue): Report {
    const report: Report = { sent: [], failed: [] };
    for (const address of this.#readers.all()) {
      try {
        this.#transport(compose(issue, address));
        report.sent.push(address);
      } catch {
        report.failed.push(address);
      }
    }
    return report;
  }
}
