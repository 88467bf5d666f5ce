// The stand-in against a recording of a real Lithos 0.4.0, which `npm run record-lithos` makes.
import { expect, test } from "vitest";
import recording from "../fixtures/lithos.json";
import { startLithos } from "../support/lithos.js";
import { playScenario } from "../support/lithos-scenario.js";
import { SIGNATURES } from "../support/lithos-tools.js";

test("the Lithos stand-in answers every call as Lithos did, and sends the same task events", async () => {
  const lithos = await startLithos();
  const played = await playScenario(lithos.url).finally(lithos.close);
  expect(played).toEqual({ calls: recording.calls, events: recording.events });
});

test("its tools take the arguments that Lithos's do", () => {
  expect(SIGNATURES).toEqual(recording.signatures);
});
