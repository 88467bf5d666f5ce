import { TRIAGE } from "../../pull-requests/rules/triage.js";
import type { RunContext } from "../../run/context.js";
import type { Try } from "../../run/rules/next-try.js";
import type { RunRecord } from "../../run/rules/record.js";
import type { Briefing } from "../take-turn.js";
import { buildJobView } from "./pr-job.js";
import { render } from "./render.js";
import { contextFiles, turnView } from "./views.js";

export async function triageBriefing(context: RunContext, run: RunRecord, attempt: Try): Promise<Briefing> {
  const prompt = render("triage", { ...turnView(run, TRIAGE, 1, attempt), ...buildJobView(run) });
  return { prompt, context: await contextFiles(context, run, 0) };
}
