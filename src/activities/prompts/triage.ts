import { TRIAGE } from "../../domain/pr/triage.js";
import type { Try } from "../../domain/run/next-try.js";
import type { RunRecord } from "../../domain/run/record.js";
import type { Workplace } from "../host.js";
import type { Briefing } from "../turn.js";
import { jobView } from "./job.js";
import { render } from "./render.js";
import { contextFiles, turnView } from "./views.js";

export async function triageBriefing(place: Workplace, run: RunRecord, attempt: Try): Promise<Briefing> {
  const prompt = render("triage", { ...turnView(run, TRIAGE, 1, attempt), ...jobView(run) });
  return { prompt, context: await contextFiles(place, run, 0) };
}
