import { InputError } from "../../domain/errors.js";
import { type DraftGate, settleChecks } from "../../domain/gate/check-set.js";
import { type Check, describeCommand } from "../../domain/gate/checks.js";
import { describeBlocked } from "../../domain/network/allowlist.js";
import { clip } from "../../domain/text.js";
import type { Workplace } from "../host.js";
import { enter, runBatch } from "./commands.js";
import { dependenciesOf, layerOf } from "./dependencies.js";

const lastWords = (tail: string) => clip(tail.trim().split("\n").slice(-12).join("\n"), 1500);

/**
 * Before the first paid turn: installs the base's dependencies, gives the coder a copy, starts the services once, and
 * asks the sandbox which of the detected commands it can run.
 */
export async function preflight(
  place: Workplace,
  { checks }: DraftGate,
): Promise<{ checks: Check[]; notices: string[] }> {
  const { plan, repo } = place;
  const dependencies = await dependenciesOf(place, plan.base.sha, 0);
  if ("failure" in dependencies) {
    const { blocked } = dependencies.failure;
    throw new InputError(
      `Installing the base commit's dependencies failed (${plan.setup.commands.map(describeCommand).join("; ")}). ` +
        [...place.sources.problems, ...(blocked.length > 0 ? [describeBlocked(blocked)] : []), ""].join(" ") +
        `Set develop_setup_command to a command that works in the sandbox, or to off. It ended with:\n${lastWords(dependencies.failure.tail)}`,
    );
  }
  const { layer } = dependencies;
  // A PR may have changed the dependencies already.
  const own = (plan.job && plan.coder && (await layerOf(place, plan.job.head, 0))) || layer;
  await repo.ignore(own?.entries ?? []);
  if (plan.coder) await own?.copyInto(repo.worktree);

  const needs = checks.flatMap((check) => check.needs);
  const probes = needs.flatMap((need, index) =>
    need.ways.map(({ probe }, way) => `(${enter(need)} && ${probe}) >/dev/null 2>&1 && echo usable ${index}.${way} &`),
  );
  let usable = "";
  if (probes.length > 0 || plan.settings.services.length > 0) {
    const commands = [{ dir: "", bin: [], line: [...probes, "wait"].join("\n") }];
    const { runs, output, tail } = await runBatch(place, {
      name: "preflight",
      on: plan.base.sha,
      commands,
      layer,
      changed: [],
      services: true,
      parsed: true,
    });
    if (runs[0]?.outcome !== "passed")
      throw new InputError(
        `The sandbox could not be made ready for the checks. Check develop_services. It said:\n${lastWords(tail)}`,
      );
    usable = output;
  }
  const settled = settleChecks(checks, (need, way) => usable.includes(`usable ${needs.indexOf(need)}.${way}\n`));
  const blocked = dependencies.blocked?.length ? [`During the setup: ${describeBlocked(dependencies.blocked)}`] : [];
  return { ...settled, notices: [...settled.notices, ...place.sources.problems, ...blocked] };
}
