// A stand-in for Lithos on loopback: MCP's stateless streamable HTTP, and the event stream.
// A call that breaks a tool's schema is refused as Lithos refuses it, and kept in `violations`.
import { randomUUID } from "node:crypto";
import { sendJson, serve } from "./http.js";
import { lithosState, schemaProblems } from "./lithos-tools.js";

export const TRIGGER = "trigger:story-develop";

export async function startLithos() {
  const listeners = new Map();
  const state = lithosState((type, fields) => {
    lithos.events.push({ type, ...fields });
    const frame = `id: ${randomUUID()}\nevent: ${type}\ndata: ${JSON.stringify({ ...fields, tags: [] })}\n\n`;
    for (const [response, types] of listeners)
      if (!lithos.mute && (types?.includes(type) ?? true)) response.write(frame);
  });

  function callTool({ name, arguments: args = {} }) {
    const tool = name.replace(/^lithos_/, "");
    const problems = schemaProblems(tool, args);
    lithos.violations.push(...problems.map((problem) => `${name}: ${problem}`));
    if (problems.length > 0) return { content: [{ type: "text", text: problems.join("\n") }], isError: true };
    const structuredContent = state.tools[tool](args);
    return { content: [{ type: "text", text: JSON.stringify(structuredContent) }], structuredContent, isError: false };
  }

  const server = await serve((request, response, raw) => {
    const url = new URL(request.url, "http://lithos");
    if (lithos.down) return sendJson(response, 503, {});
    if (url.pathname === "/events") {
      response.writeHead(200, { "content-type": "text/event-stream" }).write(": keepalive\n\n");
      listeners.set(response, url.searchParams.get("types")?.split(","));
      return response.on("close", () => listeners.delete(response));
    }
    if (url.pathname !== "/mcp" || request.method !== "POST") return sendJson(response, 405, {});
    if (!["application/json", "text/event-stream"].every((type) => request.headers.accept?.includes(type)))
      return sendJson(response, 406, {});
    const { id, method, params } = JSON.parse(raw);
    if (id === undefined) return response.writeHead(202).end();
    const fault = method === "tools/call" && lithos.fault?.(params);
    if (fault === "lose the call") return response.destroy();
    const hello = {
      protocolVersion: "2025-06-18",
      capabilities: { tools: {} },
      serverInfo: { name: "Lithos", version: "0" },
    };
    const result = method === "initialize" ? hello : callTool(params);
    if (fault === "lose the reply") return response.destroy();
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`event: message\r\ndata: ${JSON.stringify({ jsonrpc: "2.0", id, result })}\r\n\r\n`);
  });

  /** A tool, called by the operator. */
  const call = (tool, args) => state.tools[tool]({ agent: "operator", ...args });
  const gatesOf = (id) => [...state.tasks.values()].filter(({ metadata }) => metadata.story_id === id);
  const lithos = {
    ...server,
    ...state,
    call,
    gatesOf,
    listeners,
    events: [],
    violations: [],
    down: false,
    mute: false,
    fault: undefined,
    addStory: ({ metadata, ...fields } = {}) =>
      call("task_create", {
        title: "Add a greeting",
        description: "The repo needs a greeting.",
        tags: [TRIGGER],
        ...fields,
        metadata: { project: "demo", acceptance_criteria: "greeting.txt says hello", ...metadata },
      }).task_id,
    addProjectDoc: (metadata, path = "projects/demo/demo-project-context.md") =>
      call("write", { title: "Context", content: "", tags: ["project-context"], path, metadata }),
    findingsOf: (task_id) => call("finding_list", { task_id }).findings.map(({ summary }) => summary),
    /** The story's open gate with this title, once it has its edge and the claim has been released. */
    gateOf: (id, title) =>
      state.claimsOf(id).length === 0 &&
      gatesOf(id).find(
        (gate) =>
          gate.status === "open" &&
          gate.title.startsWith(title) &&
          state.edges.some(({ from_task_id }) => from_task_id === gate.id),
      ),
  };
  return lithos;
}
