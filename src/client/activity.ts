import { createReadStream } from "node:fs";
import { EventReader } from "../engines/event-reader.js";
import { ENGINES } from "../engines/index.js";
import { exists, readJsonIfWhole } from "../host/files.js";
import { redact } from "../lib/secrets.js";
import { clip, toOneLine } from "../lib/text.js";
import { trySchema } from "../run/rules/next-try.js";
import { getStage } from "../run/rules/progress.js";
import { findCurrentStop, listTurns, type RunRecord } from "../run/rules/record.js";
import { getTurnName } from "../run/rules/steps.js";
import type { RunDir } from "../run/store/run-dir.js";
import { getJobFiles } from "../supervisor/job-files.js";

/** Something that an agent has said or done in a turn. */
export interface AgentActivity {
  round: number;
  role: string;
  text: string;
}

interface Tail extends Omit<AgentActivity, "text"> {
  reader: EventReader;
  offset: number;
}

/** Follows the output of a run's turns in progress. */
export class ActivityFeed {
  private readonly tails = new Map<string, Tail>();

  constructor(private readonly secrets: readonly string[]) {}

  /** What has happened since the last call. The first gives the turns in progress from their start. */
  async read(dir: RunDir, run: RunRecord): Promise<AgentActivity[]> {
    const { round, agents } = findCurrentStop(run) ? { round: 0, agents: [] } : getStage(run);
    const current = new Set<string>();
    for (const role of agents) {
      const files = getJobFiles(dir.job(getTurnName({ round, role, try: listTurns(run, role, round).length + 1 })));
      current.add(files.stdout);
      if (this.tails.has(files.stdout) || !(await exists(files.stdout))) continue;
      const tool = (await readJsonIfWhole(files.attempt, trySchema))?.agent.tool;
      if (tool) this.tails.set(files.stdout, { round, role, reader: new EventReader(ENGINES[tool]), offset: 0 });
    }
    const activity: AgentActivity[] = [];
    for (const [log, tail] of this.tails) {
      if (await exists(log)) activity.push(...(await this.readOn(log, tail)));
      if (!current.has(log)) this.tails.delete(log);
    }
    return activity;
  }

  private async readOn(log: string, tail: Tail): Promise<AgentActivity[]> {
    const activity: AgentActivity[] = [];
    for await (const chunk of createReadStream(log, { start: tail.offset })) {
      tail.offset += chunk.length;
      for (const event of tail.reader.read(chunk)) {
        // An agent can print its own key.
        const text = event.type === "activity" && clip(toOneLine(redact(event.text, this.secrets)), 300);
        if (text) activity.push({ round: tail.round, role: tail.role, text });
      }
    }
    return activity;
  }
}
