// The stand-in against recordings of a real Lithos 0.4.0. They are not ours to ship: LITHOS_CAPTURES names their
// folder, and otherwise a `captures/lithos` is looked for in the folders beside the checkout.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { startLithos } from "../support/lithos.js";
import { SIGNATURES } from "../support/lithos-tools.js";
import { ROOT } from "../support/programs.js";

const beside = readdirSync(join(ROOT, "..")).map((name) => join(ROOT, "..", name, "captures/lithos"));
const folder = [process.env.LITHOS_CAPTURES ?? [], beside].flat().find((each) => existsSync(join(each, "calls.json")));
if (!folder) console.warn("Skipping the Lithos stand-in's replay: there are no recordings. Set LITHOS_CAPTURES.");
const recorded = (name) => JSON.parse(readFileSync(join(folder, name), "utf8"));

const UUID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;
const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}\+00:00$/;

/** Clients must not branch on a message's words, and times differ. */
const comparable = (value) =>
  JSON.parse(JSON.stringify(value, (key, each) => (key === "message" || TIME.test(each) ? typeof each : each)));

describe.skipIf(!folder)("the Lithos stand-in", () => {
  test("answers every recorded call as Lithos did, and sends the same task events", async () => {
    const lithos = await startLithos();
    const ids = new Map();
    const translated = (value) => JSON.parse(JSON.stringify(value).replace(UUID, (id) => ids.get(id) ?? id));
    for (const { label, request, response } of recorded("calls.json")) {
      const headers = { accept: "application/json, text/event-stream" };
      const reply = await fetch(`${lithos.url}/mcp`, {
        method: "POST",
        headers,
        body: JSON.stringify(translated(request)),
      });
      const { result } = JSON.parse(/^event: message\r\ndata: (.*)\r\n\r\n$/.exec(await reply.text())[1]);
      const theirs = response.result.structuredContent;
      for (const key of ["task_id", "finding_id", "id"])
        if (theirs?.[key] && !ids.has(theirs[key])) ids.set(theirs[key], result.structuredContent[key]);
      expect(comparable([result.isError, result.structuredContent]), label).toEqual(
        comparable(translated([response.result.isError, theirs])),
      );
    }
    const events = [...recorded("events.json").live.matchAll(/^event: (task\..*)\ndata: (.*)/gm)];
    expect(
      lithos.events.filter(({ type }) => type.startsWith("task.")).map(({ type, task_id }) => [type, task_id]),
    ).toEqual(translated(events.map(([, type, data]) => [type, JSON.parse(data).task_id])));
    await lithos.close();
  });

  test("has the arguments of the recorded tool schemas", () => {
    const signatures = recorded("tools-list.json").map(({ name, inputSchema: { properties = {}, required = [] } }) => [
      name.replace("lithos_", ""),
      Object.entries(properties)
        .map(
          ([key, { type, anyOf }]) =>
            `${key}:${type ?? anyOf?.[0].type}${required.includes(key) ? "!" : type ? "=" : ""}`,
        )
        .join(" "),
    ]);
    expect(Object.fromEntries(signatures)).toMatchObject(SIGNATURES);
  });
});
