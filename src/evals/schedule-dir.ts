import { join } from "node:path";
import { z } from "zod";
import { exists, readJsonIfWhole, toJson } from "../host/files.js";
import { replaceFile } from "../host/replace-file.js";
import { InputError } from "../lib/errors.js";
import { type EvalRequest, evalRequestSchema } from "./rules/plan.js";

const historySchema = z.object({
  /** The last firing, and the report directory of the last one that finished. */
  last: z.object({
    at: z.string(),
    status: z.string(),
    detail: z.string().nullable(),
    report_dir: z.string().nullable(),
    dropped: z.boolean(),
  }),
  finished: z.string().nullable(),
});
export type ScheduleHistory = z.infer<typeof historySchema>;

const timesSchema = z.union([z.object({ everyMs: z.number() }), z.object({ cron: z.string(), timezone: z.string() })]);
export type Times = z.infer<typeof timesSchema>;

/** What a schedule runs and when, and what came of it. */
export class ScheduleDir {
  constructor(readonly path: string) {}

  async readRequest(): Promise<EvalRequest> {
    const request = await readJsonIfWhole(join(this.path, "request.json"), evalRequestSchema);
    if (!request)
      throw new InputError(`${this.path} has lost its request.json. Delete the schedule, and create it again.`);
    return request;
  }

  writeRequest(request: EvalRequest): Promise<void> {
    return replaceFile(join(this.path, "request.json"), toJson(request));
  }

  /** Version 0.1.0 left that to Temporal. */
  readTimes(): Promise<Times | undefined> {
    return readJsonIfWhole(join(this.path, "times.json"), timesSchema);
  }

  writeTimes(times: Times): Promise<void> {
    return replaceFile(join(this.path, "times.json"), toJson(times));
  }

  readHistory(): Promise<ScheduleHistory | undefined> {
    return readJsonIfWhole(join(this.path, "history.json"), historySchema);
  }

  recordRefusal(detail: string): Promise<void> {
    return this.record({ status: "refused", detail, report_dir: null, dropped: false });
  }

  /** Does nothing if the schedule has been deleted since it fired. */
  async record(last: Omit<ScheduleHistory["last"], "at">, isBaseline = false): Promise<void> {
    if (!(await exists(this.path))) return;
    const finished = isBaseline ? last.report_dir : ((await this.readHistory())?.finished ?? null);
    await replaceFile(
      join(this.path, "history.json"),
      toJson({ last: { at: new Date().toISOString(), ...last }, finished }),
    );
  }
}
