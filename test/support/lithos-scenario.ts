// One run of calls that covers what the product asks of Lithos. It is played against a real server to make the
// recording in test/fixtures, and against the stand-in to compare the two.
import { EventSource } from "eventsource";
import { eventually } from "./http.js";

const UUID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;
const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}\+00:00$/;
const TASK_EVENTS = ["created", "updated", "claimed", "released", "completed", "cancelled", "reopened"];
const MISSING = "00000000-0000-4000-8000-000000000000";

export async function requestMcp(url, method, params) {
  const reply = await fetch(`${url}/mcp`, {
    method: "POST",
    headers: { accept: "application/json, text/event-stream", "content-type": "application/json" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
  });
  return JSON.parse(/^event: message\r\ndata: (.*)\r\n\r\n$/.exec(await reply.text())[1]).result;
}

/** Gives each call with its answer, and the events. Ids are numbered, and times and messages are reduced to their type. */
export async function playScenario(url) {
  const calls = [];
  const events = [];
  const stream = new EventSource(`${url}/events`);
  for (const name of TASK_EVENTS)
    stream.addEventListener(`task.${name}`, ({ data }) => events.push(`${name} ${JSON.parse(data).task_id}`));
  await new Promise((resolve) => stream.addEventListener("open", resolve));

  async function call(tool, args) {
    const result = await requestMcp(url, "tools/call", { name: `lithos_${tool}`, arguments: args });
    calls.push({ tool, args, answer: result.isError ? "refused by the schema" : result.structuredContent });
    return result.structuredContent;
  }
  const act = (tool, args) => call(tool, { agent: "first", ...args });
  const create = async (title, fields = {}) => (await act("task_create", { title, ...fields })).task_id;

  for (const play of [playTasks, playClaims, playDependencies, playGates, playNotes]) await play({ call, act, create });
  const last = await create("The last event");
  await eventually(() => events.includes(`created ${last}`), "the events");
  stream.close();
  return normalize({ calls, events });
}

function normalize(value) {
  const numbers = new Map();
  const text = JSON.stringify(value, (key, each) => (key === "message" || TIME.test(each) ? typeof each : each));
  return JSON.parse(text.replace(UUID, (id) => numbers.get(id) ?? numbers.set(id, `id-${numbers.size + 1}`).get(id)));
}

async function playTasks({ call, act, create }) {
  await call("agent_register", { id: "first", type: "story-develop" });
  await call("agent_register", { id: "first" });
  const metadata = { project: "shop", priority: "high", labels: ["a", "b"] };
  const task_id = await create("Add a cart", { description: "It holds items.", tags: ["ready"], metadata });
  await act("task_create", { title: "Bad", metadata: { depends_on: [] } });
  await act("task_create", { title: "Bad", task_type: "chore" });
  await act("task_create", { title: "Bad", colour: "red" });
  await act("task_create", {});
  await act("task_update", { task_id, title: "Add the cart", metadata: { priority: null, status: "seen" } });
  await act("task_update", { task_id });
  await act("task_update", { task_id, metadata: { blocked_on: [] } });
  await act("task_update", { task_id, title: "Late", expected_updated_at: "2026-01-01" });
  await act("task_update", { task_id: MISSING, title: "Nobody" });
  for (const id of [task_id, MISSING]) {
    await call("task_get", { task_id: id });
    await call("task_status", { task_id: id });
  }
  await call("task_list", { tags: ["ready"], status: "open" });
  await call("task_list", { metadata_match: { labels: "b" }, with_claims: true });
  await call("task_list", { metadata_match: { project: "other" } });
  await act("finding_post", { task_id, summary: "[Status] Started." });
  await call("finding_list", { task_id });
  const { task_id: spawned } = await act("task_spawn", {
    source_task_id: task_id,
    title: "Empty it",
    inherit_tags: false,
  });
  await call("task_get", { task_id: spawned });
  await call("task_edge_list", { task_id });
  await act("task_spawn", { source_task_id: MISSING, title: "Nobody's" });
  await act("task_reopen", { task_id });
  await act("task_complete", { task_id, outcome: "Merged." });
  await act("task_complete", { task_id });
  await act("task_cancel", { task_id });
  await act("task_update", { task_id, metadata: { merged: true } });
  await call("task_get", { task_id });
  await act("task_reopen", { task_id });
  await act("task_reopen", { task_id: MISSING });
}

async function playClaims({ call, act, create }) {
  const task_id = await create("Pay by card", { metadata: { project: "claims" } });
  const claim = { task_id, aspect: "develop" };
  await act("task_claim", { ...claim, ttl_minutes: 5 });
  await act("task_claim", claim);
  for (const tool of ["task_claim", "task_renew", "task_release"]) await act(tool, { ...claim, agent: "second" });
  await act("task_renew", { ...claim, ttl_minutes: 10 });
  await call("task_ready", { project: "claims" });
  await act("task_release", claim);
  await act("task_release", claim);
  await act("task_claim", { ...claim, agent: "second" });
  await act("task_cancel", { task_id, reason: "Not now." });
  await call("task_status", { task_id });
  await act("task_claim", claim);
  await act("task_renew", { ...claim, agent: "second" });
}

async function playDependencies({ call, act, create }) {
  const metadata = { project: "order" };
  const first = await create("First", { metadata });
  const second = await create("Second", { metadata, depends_on: [first] });
  const link = (from_task_id, to_task_id, type) => act("task_edge_upsert", { from_task_id, to_task_id, type });
  await link(first, second, "blocks");
  await link(second, first, "blocks");
  await link(first, first, "blocks");
  await link(first, MISSING, "blocks");
  await link(first, second, "likes");
  await link(first, second, "waits_on_gate");
  await call("task_edge_list", { task_id: second, direction: "incoming", types: ["blocks"] });
  await call("task_ready", metadata);
  await call("task_ready", { limit: 0 });
  await call("task_blocked", metadata);
  await act("task_complete", { task_id: first });
  await act("task_reopen", { task_id: first });
  await act("task_cancel", { task_id: first });
  await call("task_blocked", metadata);
}

async function playGates({ call, act, create }) {
  const project = "gates";
  const story = await create("Ship it", { metadata: { project } });
  await act("task_create", { title: "No kind", task_type: "gate" });
  for (const [gate_type, ending] of [
    ["human", "task_complete"],
    ["pr", "task_cancel"],
  ]) {
    const gate = await create("Decide", { task_type: "gate", metadata: { project, gate_type, story_id: story } });
    await act("task_edge_upsert", { from_task_id: gate, to_task_id: story, type: "waits_on_gate" });
    await call("task_list", { task_type: "gate", status: "open", metadata_match: { story_id: story } });
    await call("task_blocked", { project });
    await act(ending, { task_id: gate });
    await call("task_ready", { project });
  }
  await call("task_blocked", { project });
}

async function playNotes({ call, act }) {
  const path = "projects/shop/shop-project-context.md";
  const note = { title: "Shop", content: "A shop.", tags: ["project-context"], path };
  const { id } = await act("write", { ...note, metadata: { develop_max_rounds: 3, develop_image: "shop" } });
  await call("read", { path });
  await call("read", { path: "projects/none.md" });
  await act("note_update", { id, metadata: { develop_image: null }, expected_version: 1 });
  await act("note_update", { id, metadata: { develop_image: "late" }, expected_version: 1 });
  await call("list", { path_prefix: "projects/shop/", tags: ["project-context"] });
  await call("list", { path_prefix: "projects/none/" });
}
