// A scripted model that speaks Anthropic's Messages API and OpenAI's Responses API, for the real agent CLIs to talk to.
// A script is given each new prompt and answers with a shell command for the CLI to run, or with an HTTP error.
// `{ command, next }` runs the command and then answers the CLI's following request with `next`, or with what it gives.
import { randomUUID } from "node:crypto";
import { sendJson, serve } from "./http.js";

export const USAGE = { input: 1000, cached: 200, output: 50 };

const HANDOFF_PATH = /\/round_(\d+)_(?:coder_done|review_([\w-]+))\.md/g;
const id = (prefix) => `${prefix}_${randomUUID().replaceAll("-", "")}`;
const textOf = (content) =>
  typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("\n");

const anthropic = {
  tool: "claude",
  read({ messages, output_config }, headers) {
    const fresh = messages
      .slice(messages.findLastIndex(({ role }) => role === "assistant") + 1)
      .filter(({ role }) => role === "user");
    const results = fresh
      .flatMap(({ content }) => (Array.isArray(content) ? content : []))
      .filter(({ type }) => type === "tool_result");
    return {
      prompt: fresh.map(({ content }) => textOf(content)).join("\n"),
      output: results.map(({ content }) => textOf(content)).join("\n"),
      resumed: messages.some(({ role }) => role === "assistant"),
      effort: output_config?.effort,
      session: headers["x-claude-code-session-id"],
      key: headers["x-api-key"] ?? headers.authorization?.replace("Bearer ", ""),
    };
  },
  events(model, command) {
    const usage = { input_tokens: USAGE.input - USAGE.cached, cache_read_input_tokens: USAGE.cached, output_tokens: 1 };
    const [block, delta] = command
      ? [
          { type: "tool_use", id: id("toolu"), name: "Bash", input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify({ command }) },
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text: "Done." },
        ];
    return [
      {
        type: "message_start",
        message: { id: id("msg"), type: "message", role: "assistant", model, content: [], usage },
      },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      {
        type: "message_delta",
        delta: { stop_reason: command ? "tool_use" : "end_turn" },
        usage: { output_tokens: USAGE.output },
      },
      { type: "message_stop" },
    ];
  },
};

const openai = {
  tool: "codex",
  read({ input, reasoning }, headers) {
    const answered = input.findLastIndex(({ type, role }) => type === "function_call" || role === "assistant");
    const fresh = input.slice(answered + 1);
    return {
      prompt: fresh
        .filter(({ role }) => role === "user")
        .map(({ content }) => textOf(content))
        .join("\n"),
      output: fresh
        .filter(({ type }) => type === "function_call_output")
        .map(({ output }) => textOf(output))
        .join("\n"),
      resumed: answered !== -1,
      effort: reasoning?.effort,
      session: headers["thread-id"],
      key: headers.authorization?.replace("Bearer ", ""),
    };
  },
  /** `waitFor` is the id of a command that the CLI has reported as still running. */
  events(_model, command, waitFor?) {
    const call = (name, args) => ({
      type: "function_call",
      call_id: id("call"),
      name,
      arguments: JSON.stringify({ ...args, yield_time_ms: 30_000 }),
    });
    const done = {
      type: "message",
      role: "assistant",
      id: id("msg"),
      content: [{ type: "output_text", text: "Done." }],
    };
    const item = command
      ? call("exec_command", { cmd: command })
      : waitFor
        ? call("write_stdin", { session_id: Number(waitFor), chars: "" })
        : done;
    const usage = {
      input_tokens: USAGE.input,
      input_tokens_details: { cached_tokens: USAGE.cached },
      output_tokens: USAGE.output,
      total_tokens: USAGE.input + USAGE.output,
    };
    const response = { id: id("resp") };
    return [
      { type: "response.created", response },
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { ...response, usage } },
    ];
  },
};

export async function startModelServer(script = undefined) {
  const model = {
    script,
    /** Every prompt received, with `output` once the CLI has run the command. */
    turns: [],
  };
  const server = await serve(async (request, response, raw) => {
    const path = request.url.split("?")[0];
    const vendor = path.endsWith("/v1/messages") ? anthropic : path.endsWith("/responses") ? openai : undefined;
    if (!vendor || request.method !== "POST") return sendJson(response, 404, {});
    const body = JSON.parse(raw);
    const { output, ...seen } = vendor.read(body, request.headers);
    const [, round, reviewer] = [...seen.prompt.matchAll(HANDOFF_PATH)].at(-1) ?? [];
    let reply;
    if (round) {
      const turn = {
        ...seen,
        tool: vendor.tool,
        model: body.model,
        role: reviewer ?? "coder",
        round: Number(round),
        headers: request.headers,
        request: raw.toString(),
      };
      turn.nth = model.turns.filter((other) => other.role === turn.role && other.round === turn.round).length + 1;
      model.turns.push(turn);
      reply = await model.script(turn);
      if (reply?.command) [turn.next, reply] = [reply.next, reply.command];
    } else {
      const turn = model.turns.findLast((other) => other.session === seen.session);
      if (turn) turn.output = (turn.output ?? "") + output;
      reply = typeof turn?.next === "function" ? await turn.next() : turn?.next;
    }
    if (reply?.status) return sendJson(response, reply.status, { type: "error", error: reply.error }, reply.headers);
    const events = vendor.events(body.model, reply, /^Process running with session ID (\d+)/m.exec(output)?.[1]);
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
  });
  return Object.assign(model, server);
}
