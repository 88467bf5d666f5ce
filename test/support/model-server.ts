// A scripted model that speaks Anthropic's Messages API and OpenAI's Responses API, for the real agent CLIs to talk to.
// A script is given each new prompt and answers with a shell command for the CLI to run, or with an HTTP error.
// `{ command, next }` runs the command and then answers the CLI's following request with `next`, or with what it gives.
// A request that belongs to no turn is a probe. `refuses` may answer any request with an error, as a vendor does by key or model.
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
      images: fresh
        .flatMap(({ content }) => (Array.isArray(content) ? content : []))
        .flatMap(({ type, source }) => (type === "image" ? source.media_type : [])),
      resumed: messages.some(({ role }) => role === "assistant"),
      effort: output_config?.effort,
      session: headers["x-claude-code-session-id"],
      key: headers["x-api-key"] ?? headers.authorization?.replace("Bearer ", ""),
    };
  },
  events({ model }, command, tokens) {
    const usage = {
      input_tokens: tokens.input - tokens.cached - tokens.written,
      cache_read_input_tokens: tokens.cached,
      cache_creation_input_tokens: tokens.written,
      output_tokens: 0,
    };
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
        usage: { output_tokens: tokens.output },
      },
      { type: "message_stop" },
    ];
  },
  whole: ([{ message }, ...events]) => ({ ...message, usage: { ...message.usage, ...events.at(-2).usage } }),
};

const openai = {
  tool: "codex",
  read({ input, reasoning }, headers) {
    const answered = input.findLastIndex(
      ({ type, role }) => /^(?:function|custom_tool)_call$/.test(type) || role === "assistant",
    );
    const fresh = input.slice(answered + 1);
    return {
      prompt: fresh
        .filter(({ role }) => role === "user")
        .map(({ content }) => textOf(content))
        .join("\n"),
      output: fresh
        .filter(({ type }) => /_call_output$/.test(type))
        .map(({ output }) => textOf(output))
        .join("\n"),
      images: fresh
        .flatMap(({ content }) => (Array.isArray(content) ? content : []))
        .flatMap(({ image_url }) => /^data:([^;]+)/.exec(image_url ?? "")?.[1] ?? []),
      resumed: answered !== -1,
      effort: reasoning?.effort,
      session: headers["thread-id"],
      key: headers.authorization?.replace("Bearer ", ""),
    };
  },
  /** `waitFor` is the id of a command that the CLI has reported as still running. */
  events({ input }, command, tokens, waitFor?) {
    // Every model since gpt-5.5 is offered no shell tool, only one that runs JavaScript.
    const isCodeMode = input.some(({ type }) => type === "additional_tools");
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
    const runCode = (cmd) => ({
      type: "custom_tool_call",
      call_id: id("call"),
      name: "exec",
      input: `// @exec: {"yield_time_ms": 600000}\ntext((await tools.exec_command(${JSON.stringify({ cmd, yield_time_ms: 30_000 })})).output);`,
    });
    const item = command
      ? isCodeMode
        ? runCode(command)
        : call("exec_command", { cmd: command })
      : waitFor
        ? call("write_stdin", { session_id: Number(waitFor), chars: "" })
        : done;
    const usage = {
      input_tokens: tokens.input,
      input_tokens_details: { cached_tokens: tokens.cached, cache_write_tokens: tokens.written },
      output_tokens: tokens.output,
      total_tokens: tokens.input + tokens.output,
    };
    const response = { id: id("resp") };
    return [
      { type: "response.created", response },
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { ...response, usage } },
    ];
  },
  whole: (events) => events.at(-1).response,
};

export async function startModelServer(script = undefined) {
  const model = {
    script,
    /** Every prompt received, with `output` once the CLI has run the command. */
    turns: [],
    probes: [],
    usage: USAGE,
    /** Next to none by default, so that a cost hardly depends on what the host remembers. */
    probeUsage: { input: 1, cached: 1, output: 0 },
    /** The tokens of every answer so far, under the names of `spend --json`. */
    served: { input: 0, cache_read: 0, cache_write: 0, output: 0 },
    refuses: undefined,
  };
  const server = await serve(async (request, response, raw) => {
    const path = request.url.split("?")[0];
    const vendor = path.endsWith("/v1/messages") ? anthropic : path.endsWith("/responses") ? openai : undefined;
    if (!vendor || request.method !== "POST") return sendJson(response, 404, {});
    const body = JSON.parse(raw);
    const { output, ...seen } = vendor.read(body, request.headers);
    const [, round, reviewer] = [...seen.prompt.matchAll(HANDOFF_PATH)].at(-1) ?? [];
    const about = { ...seen, tool: vendor.tool, model: body.model, headers: request.headers, request: raw.toString() };
    const isProbe = !round && seen.prompt.includes("Reply with the one word");
    if (isProbe) model.probes.push(about);
    const refusal = await model.refuses?.(about);
    if (refusal) return sendJson(response, refusal.status, refusal.body, refusal.headers);
    let reply;
    if (round) {
      const turn = { ...about, role: reviewer ?? "coder", round: Number(round) };
      turn.nth = model.turns.filter((other) => other.role === turn.role && other.round === turn.round).length + 1;
      model.turns.push(turn);
      reply = await model.script(turn);
      if (reply?.command) [turn.next, reply] = [reply.next, reply.command];
    } else if (!isProbe) {
      const turn = model.turns.findLast((other) => other.session === seen.session);
      if (turn) turn.output = (turn.output ?? "") + output;
      reply = typeof turn?.next === "function" ? await turn.next() : turn?.next;
    }
    if (reply?.status) return sendJson(response, reply.status, { type: "error", error: reply.error }, reply.headers);
    const tokens = { written: 0, ...(isProbe ? model.probeUsage : model.usage) };
    model.served.input += tokens.input - tokens.cached - tokens.written;
    model.served.cache_read += tokens.cached;
    model.served.cache_write += tokens.written;
    model.served.output += tokens.output;
    const events = vendor.events(body, reply, tokens, /^Process running with session ID (\d+)/m.exec(output)?.[1]);
    if (!body.stream) return sendJson(response, 200, vendor.whole(events));
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
  });
  return Object.assign(model, server);
}
