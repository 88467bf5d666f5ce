// Vitest's global setup: one Temporal server, in memory, for every test that runs in process.
import { TestWorkflowEnvironment } from "@temporalio/testing";
import { SEARCH_ATTRIBUTES } from "../../../src/service/rules/search-attributes.js";
import { freePort } from "../http.js";
import { findProgram } from "../programs.js";

export default async function setup({ provide }) {
  const path = findProgram("temporal");
  if (!path) return undefined;
  const uiPort = await freePort();
  const server = await TestWorkflowEnvironment.createLocal({
    server: {
      executable: { type: "existing-path", path },
      ui: true,
      uiPort,
      searchAttributes: Object.values(SEARCH_ATTRIBUTES),
      log: { format: "pretty", level: "never" },
    },
  });
  provide("temporal", { port: Number(server.address.split(":").at(-1)), uiPort });
  return () => server.teardown();
}
