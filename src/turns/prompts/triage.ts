import { TRIAGE } from "../../pull-requests/rules/triage.js";
import type { RunContext } from "../../run/context.js";
import type { Try } from "../../run/rules/next-try.js";
import type { RunRecord } from "../../run/rules/record.js";
import type { Briefing } from "../take-turn.js";
import { buildJobView } from "./pr-job.js";
import { render } from "./render.js";
import { buildTurnView, readContextFiles } from "./views.js";

export async function buildTriageBriefing(context: RunContext, run: RunRecord, attempt: Try): Promise<Briefing> {
  const prompt = render("triage", { ...buildTurnView(run, TRIAGE, 1, attempt), ...buildJobView(run) });
  return { prompt, context: await readContextFiles(context, run, 0) };
}
