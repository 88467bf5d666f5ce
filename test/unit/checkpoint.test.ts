import { expect, test } from "vitest";
import { listPortableSteps } from "../../src/fleet/rules/checkpoint.js";
import { LGTM, plan, record, round, turn } from "../support/records.js";

test("a checkpoint has no session, and no turn of the coder's whose files were never committed", () => {
  const turns = listPortableSteps(record(plan(), round(1), turn(2, "coder", LGTM))).filter(
    ({ kind }) => kind === "turn",
  );
  expect(turns.map(({ round, role, sessionId }) => [round, role, sessionId])).toEqual([
    [1, "coder", null],
    [1, "correctness", null],
    [1, "security", null],
  ]);
});
