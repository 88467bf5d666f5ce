import { setTimeout as sleep } from "node:timers/promises";
import { EpicReader } from "../epics/epic-reader.js";
import type { Epic } from "../epics/rules/epic.js";
import { type EpicReport, toEpicReport } from "../epics/rules/report.js";
import type { EpicStatus } from "../epics/rules/status.js";
import type { WorkflowRequest } from "./backend.js";
import { UNSERVED, type WorkflowSender } from "./task-sender.js";

export interface EpicWaitOptions {
  /** Called often while waiting, with the epic as it stands. */
  onProgress?(epic: EpicReport): void;
  /** Ends the waiting, not the epic. */
  signal?: AbortSignal;
}

const POLL_MS = 200;
const CHECK_SERVICE_MS = 1000;
const CHECK_WORKFLOW_MS = 10_000;

/** An epic that a command has started or reached. Progress is read from the state directory. */
export class EpicHandle {
  private readonly reader: EpicReader;
  /** A command that has been sent, and how many the epic had applied before it. */
  private sent: { request: WorkflowRequest; commandsBefore: number } | undefined;

  constructor(
    private readonly sender: WorkflowSender,
    private readonly epic: Epic,
  ) {
    this.reader = new EpicReader(sender.home, epic.id);
  }

  get id(): string {
    return this.epic.id;
  }

  async read(): Promise<EpicReport> {
    return toEpicReport(await this.reader.read());
  }

  /** Lets the turns and checks in progress finish, and starts nothing new. */
  async pause(): Promise<void> {
    await this.send({ command: { name: "pause", argument: {} }, attaching: true });
  }

  /** Resolves when nothing more happens without the operator: every story is delivered, stopped or held back. */
  async stopped({ onProgress, signal }: EpicWaitOptions = {}): Promise<EpicReport> {
    const { backend } = this.sender;
    const checked = { service: Date.now(), workflow: Date.now() };
    for (;;) {
      const began = Date.now();
      const status = await this.reader.read();
      const report = toEpicReport(status);
      const isApplied = this.isApplied(status);
      if (isApplied) onProgress?.(report);
      if (isApplied && report.exit_code !== null) return report;
      // A large epic takes longer to read, and is read less often.
      await sleep(Math.max(POLL_MS, 10 * (Date.now() - began)), undefined, { signal });
      if (Date.now() - checked.service < CHECK_SERVICE_MS) continue;
      checked.service = Date.now();
      const isDue = Date.now() - checked.workflow > CHECK_WORKFLOW_MS;
      if (isDue) checked.workflow = Date.now();
      if ((await backend.needsRestart()) || (isDue && !(await this.isOpen()))) await this.sendAgain();
    }
  }

  /** Starts the epic's workflow unless it is open, and sends it the request. */
  async send(request: WorkflowRequest): Promise<this> {
    if (request.command || request.cancel)
      this.sent = { request, commandsBefore: (await this.reader.dir.readState()).commands };
    const { served } = await this.sender.sendToEpic(this.epic, request);
    if (!served) this.sender.notify(UNSERVED);
    return this;
  }

  private isApplied({ stored }: EpicStatus): boolean {
    return !this.sent || stored.commands > this.sent.commandsBefore;
  }

  private async isOpen(): Promise<boolean> {
    const found = await this.sender.backend.workflows?.describe(this.epic.id).catch(() => ({ open: true }));
    return found?.open ?? false;
  }

  /** Restarts the service and, if its database has gone, the workflow. */
  private async sendAgain(): Promise<void> {
    const status = await this.reader.read();
    if (!this.isApplied(status)) await this.send({ ...this.sent?.request, attaching: true });
    else if (status.stored.hold === "cancelled") await this.sender.backend.reach();
    else if (toEpicReport(status).exit_code === null) await this.send({ attaching: true });
  }
}
