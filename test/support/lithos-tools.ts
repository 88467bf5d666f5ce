// What the Lithos stand-in's tools take and do, after Lithos 0.4.0.
import { randomUUID } from "node:crypto";

/** Each argument's type. `!` must be given, `=` has a default, and any other may be null. */
export const SIGNATURES = {
  agent_register: "id:string! name:string type:string metadata:object",
  finding_post: "task_id:string! agent:string! summary:string! knowledge_id:string",
  finding_list: "task_id:string! since:string",
  write:
    "title:string! content:string! agent:string! tags:array confidence:number path:string id:string source_task:string source_url:string derived_from_ids:array ttl_hours:number expires_at:string expected_version:integer schema_version:integer namespace:string access_scope:string note_type:string status:string summaries:object metadata:object",
  note_update:
    "id:string! agent:string! title:string tags:array status:string metadata:object expected_version:integer",
  read: "id:string path:string max_length:integer agent_id:string",
  list: "path_prefix:string tags:array author:string since:string limit:integer= offset:integer= title_contains:string content_query:string metadata_match:object entities:array",
  task_create:
    "title:string! agent:string! description:string tags:array metadata:object task_type:string= depends_on:array parent_task_id:string",
  task_update: "task_id:string! agent:string! title:string description:string tags:array metadata:object",
  task_claim: "task_id:string! aspect:string! agent:string! ttl_minutes:integer=",
  task_renew: "task_id:string! aspect:string! agent:string! ttl_minutes:integer=",
  task_release: "task_id:string! aspect:string! agent:string!",
  task_complete:
    "task_id:string! agent:string! outcome:string cited_nodes:array misleading_nodes:array receipt_id:string",
  task_cancel: "task_id:string! agent:string! reason:string",
  task_reopen: "task_id:string! agent:string!",
  task_list:
    "agent:string status:string tags:array since:string resolved_since:string with_claims:boolean= metadata_match:object task_type:string",
  task_edge_upsert: "from_task_id:string! to_task_id:string! type:string! agent:string! metadata:object",
  task_edge_list: "task_id:string! direction:string= types:array",
  task_ready: "project:string tags:array metadata_match:object limit:integer= with_claims:boolean=",
  task_blocked: "project:string tags:array metadata_match:object limit:integer=",
  task_spawn:
    "source_task_id:string! title:string! agent:string! description:string relation_type:string= inherit_project:boolean= inherit_tags:boolean= inherit_context:boolean= metadata:object",
  task_status: "task_id:string!",
  task_get: "task_id:string!",
};

const IS = {
  string: (value) => typeof value === "string",
  number: (value) => typeof value === "number",
  boolean: (value) => typeof value === "boolean",
  integer: Number.isInteger,
  array: (value) => Array.isArray(value) && value.every((item) => typeof item === "string"),
  object: (value) => typeof value === "object" && value !== null && !Array.isArray(value),
};

export function schemaProblems(tool, args) {
  if (!SIGNATURES[tool]) return ["no such tool"];
  const known = SIGNATURES[tool].split(" ").map((each) => /(\w+):(\w+)(.?)/.exec(each).slice(1));
  const problems = known.flatMap(([name, type, mark]) => {
    if (args[name] === undefined) return mark === "!" ? `${name} is missing` : [];
    return IS[type](args[name]) || (args[name] === null && !mark) ? [] : `${name} is no ${type}`;
  });
  const matchesScalars = Object.values(args.metadata_match ?? {}).every((value) => typeof value !== "object");
  return [
    ...problems,
    ...Object.keys(args).flatMap((key) => (known.some(([name]) => name === key) ? [] : `${key} is unknown`)),
    ...(matchesScalars ? [] : ["metadata_match takes scalars"]),
  ];
}

const refuse = (code) => ({ status: "error", code, message: code });
const SUCCESS = { success: true };

export function lithosState(emit) {
  const [tasks, claims, edges, findings, docs, agents] = [new Map(), new Map(), [], [], new Map(), new Set()];
  let ticks = 0;
  const stamp = (ms = Date.now()) =>
    `${new Date(ms).toISOString().slice(0, -1)}${String(ticks++ % 1000).padStart(3, "0")}+00:00`;
  const expiry = (minutes = 60) => stamp(Date.now() + Math.min(480, Math.max(1, minutes)) * 60_000);
  const claimsOf = (id) =>
    [...(claims.get(id)?.values() ?? [])].filter(({ expires_at }) => Date.parse(expires_at) > Date.now());
  const claimOf = ({ task_id, aspect }) => claimsOf(task_id).find((claim) => claim.aspect === aspect);
  const withClaims = (task) => ({ ...task, claims: claimsOf(task.id) });
  const merged = (old, changes) =>
    Object.fromEntries(Object.entries({ ...old, ...changes }).filter(([, value]) => value !== null));
  const isForbidden = (metadata) => "depends_on" in (metadata ?? {}) || "blocked_on" in (metadata ?? {});

  function blockersOf({ id }) {
    return edges.flatMap(({ from_task_id: task_id, to_task_id, type }) => {
      const { status } = tasks.get(task_id);
      if (to_task_id !== id || !["blocks", "waits_on_gate"].includes(type) || status === "completed") return [];
      const kind = status === "cancelled" ? "blocker_unsatisfiable" : type === "blocks" ? "task" : "gate";
      return { kind, task_id, type, status, message: kind };
    });
  }
  const isWorkable = ({ status, task_type }) => status === "open" && task_type === "task";
  const isReady = (task) => isWorkable(task) && blockersOf(task).length === 0;
  const waitersOf = (id) =>
    edges.flatMap(({ from_task_id, to_task_id, type }) =>
      from_task_id === id && type !== "discovered_from" ? tasks.get(to_task_id) : [],
    );
  const leadsTo = (from, to) => from === to || waitersOf(from).some(({ id }) => leadsTo(id, to));

  function matching({ project, tags, metadata_match, status, task_type }) {
    const wanted = Object.entries({ ...metadata_match, ...(project && { project }) });
    return [...tasks.values()]
      .reverse()
      .filter(
        (task) =>
          (tags ?? []).every((tag) => task.tags.includes(tag)) &&
          wanted.every(([key, value]) => [task.metadata[key]].flat().includes(value)) &&
          (status ?? task.status) === task.status &&
          (task_type ?? task.task_type) === task.task_type,
      );
  }
  const limited = ({ limit = 50 }, found) => (limit < 1 ? refuse("invalid_input") : { tasks: found.slice(0, limit) });

  function link(from_task_id, to_task_id, type, created_by) {
    const same = (edge) => edge.from_task_id === from_task_id && edge.to_task_id === to_task_id && edge.type === type;
    if (!edges.some(same))
      edges.push({ from_task_id, to_task_id, type, metadata: {}, created_by, created_at: stamp() });
  }

  function resolve({ task_id, agent, outcome = null }, status) {
    const task = tasks.get(task_id);
    if (task?.status !== "open") return refuse("task_not_found");
    Object.assign(task, { status, outcome, resolved_at: stamp() });
    claims.delete(task_id);
    emit(`task.${status}`, { agent, task_id });
    return status === "completed"
      ? {
          ...SUCCESS,
          unblocked: waitersOf(task_id)
            .filter(isReady)
            .map(({ id }) => id),
        }
      : SUCCESS;
  }

  const tools = {
    agent_register: ({ id }) => ({ ...SUCCESS, created: !agents.has(id) && Boolean(agents.add(id)) }),

    task_create({ title, agent, description = null, tags, metadata, task_type = "task", depends_on }) {
      if (isForbidden(metadata)) return refuse("invalid_metadata_key");
      if (!["task", "epic", "gate"].includes(task_type)) return refuse("invalid_task_type");
      if (task_type === "gate" && !["human", "timer", "ci", "pr", "external_task"].includes(metadata?.gate_type))
        return refuse("invalid_input");
      const id = randomUUID();
      const fixed = { status: "open", created_by: agent, created_at: stamp(), resolved_at: null, outcome: null };
      tasks.set(id, { id, title, description, task_type, tags: tags ?? [], metadata: metadata ?? {}, ...fixed });
      for (const before of depends_on ?? []) link(before, id, "blocks", agent);
      emit("task.created", { agent, task_id: id });
      return { task_id: id };
    },

    task_spawn({
      source_task_id,
      inherit_tags = true,
      inherit_project = true,
      relation_type = "discovered_from",
      ...wanted
    }) {
      const source = tasks.get(source_task_id);
      if (!source) return refuse("task_not_found");
      const { project } = source.metadata;
      const metadata = { ...(inherit_project && project && { project }), ...wanted.metadata };
      const made = tools.task_create({ ...wanted, metadata, tags: inherit_tags ? source.tags : [] });
      if (made.task_id) link(source_task_id, made.task_id, relation_type, wanted.agent);
      return made;
    },

    task_get: ({ task_id }) => (tasks.has(task_id) ? { task: tasks.get(task_id) } : refuse("task_not_found")),
    task_status: ({ task_id }) => ({ tasks: tasks.has(task_id) ? [withClaims(tasks.get(task_id))] : [] }),
    task_list: (args) => ({ tasks: matching(args).map((task) => (args.with_claims ? withClaims(task) : task)) }),
    task_ready: (args) => limited(args, matching(args).filter(isReady).map(withClaims)),
    task_blocked: (args) =>
      limited(
        args,
        matching(args).flatMap((task) =>
          isWorkable(task) && !isReady(task) ? { ...task, blockers: blockersOf(task) } : [],
        ),
      ),

    task_update({ task_id, agent, metadata, ...fields }) {
      const task = tasks.get(task_id);
      if (!metadata && Object.keys(fields).length === 0) return refuse("invalid_input");
      if (isForbidden(metadata)) return refuse("invalid_metadata_key");
      if (!task) return refuse("task_not_found");
      Object.assign(task, fields, { metadata: merged(task.metadata, metadata) });
      emit("task.updated", { agent, task_id });
      return { ...SUCCESS, message: "updated" };
    },

    task_claim(args) {
      const { task_id, aspect, agent, ttl_minutes } = args;
      if (tasks.get(task_id)?.status !== "open" || (claimOf(args)?.agent ?? agent) !== agent)
        return refuse("claim_failed");
      const expires_at = expiry(ttl_minutes);
      claims.set(task_id, (claims.get(task_id) ?? new Map()).set(aspect, { agent, aspect, expires_at }));
      emit("task.claimed", { agent, task_id });
      return { ...SUCCESS, expires_at };
    },

    task_renew(args) {
      const claim = claimOf(args);
      if (claim?.agent !== args.agent) return refuse("claim_not_found");
      claim.expires_at = expiry(args.ttl_minutes);
      return { ...SUCCESS, new_expires_at: claim.expires_at };
    },

    task_release(args) {
      if (claimOf(args)?.agent !== args.agent) return refuse("claim_not_found");
      claims.get(args.task_id).delete(args.aspect);
      emit("task.released", { agent: args.agent, task_id: args.task_id });
      return SUCCESS;
    },

    task_complete: (args) => resolve(args, "completed"),
    task_cancel: (args) => resolve(args, "cancelled"),

    task_reopen({ task_id, agent }) {
      const task = tasks.get(task_id);
      if (!task || task.status === "open") return refuse(task ? "task_not_resolved" : "task_not_found");
      const reblocked = waitersOf(task_id)
        .filter(isReady)
        .map(({ id }) => id);
      Object.assign(task, { status: "open", outcome: null, resolved_at: null });
      emit("task.reopened", { agent, task_id });
      return { ...SUCCESS, reblocked };
    },

    task_edge_upsert({ from_task_id: from, to_task_id: to, type, agent }) {
      if (!["blocks", "parent_child", "discovered_from", "waits_on_gate"].includes(type))
        return refuse("invalid_edge_type");
      if (from === to) return refuse("self_edge");
      if (!tasks.has(from) || !tasks.has(to)) return refuse("task_not_found");
      if (type === "waits_on_gate" && tasks.get(from).task_type !== "gate") return refuse("not_a_gate");
      if (leadsTo(to, from)) return refuse("cycle");
      link(from, to, type, agent);
      return SUCCESS;
    },

    task_edge_list: ({ task_id, direction = "both", types }) => ({
      edges: edges.flatMap((edge) => {
        const way = edge.to_task_id === task_id ? "incoming" : edge.from_task_id === task_id && "outgoing";
        return way && [way, "both"].includes(direction) && (types?.includes(edge.type) ?? true)
          ? { ...edge, direction: way }
          : [];
      }),
    }),

    finding_post({ task_id, agent, summary, knowledge_id = null }) {
      const id = randomUUID();
      findings.push({ task_id, id, agent, summary, knowledge_id, created_at: stamp() });
      emit("finding.posted", { agent, task_id });
      return { finding_id: id };
    },
    finding_list: (args) => ({
      findings: findings.flatMap(({ task_id, ...finding }) => (task_id === args.task_id ? finding : [])),
    }),

    write({ title, content, agent, tags = [], path, metadata = {} }) {
      const doc = {
        id: randomUUID(),
        title,
        content,
        author: agent,
        tags,
        path,
        extra: metadata,
        version: 1,
        at: stamp(),
      };
      docs.set(path, doc);
      emit("note.created", { agent, id: doc.id });
      return { status: "created", id: doc.id, path, version: 1, warnings: [] };
    },

    note_update({ id, agent, metadata, expected_version }) {
      const doc = [...docs.values()].find((each) => each.id === id);
      if ((expected_version ?? doc.version) !== doc.version)
        return { status: "version_conflict", message: "conflict", warnings: [], current_version: doc.version };
      Object.assign(doc, { extra: merged(doc.extra, metadata), version: doc.version + 1 });
      emit("note.updated", { agent, id });
      return { status: "updated", id, path: doc.path, version: doc.version, warnings: [] };
    },

    read({ path }) {
      if (!docs.has(path)) return refuse("doc_not_found");
      const { id, title, content, author, tags, version, extra, at } = docs.get(path);
      const standard = {
        id,
        title,
        author,
        tags,
        version,
        created_at: at,
        updated_at: at,
        namespace: path.replace(/\/[^/]*$/, ""),
        aliases: [],
        confidence: 1,
        contributors: [],
        source: null,
        supersedes: null,
        schema_version: 1,

        access_scope: "shared",
        note_type: "observation",
        status: "active",
        source_url: null,
        derived_from_ids: [],
      };
      return {
        id,
        title,
        content,
        metadata: { ...standard, ...extra, extra },
        links: [],
        truncated: false,
        retrieval_count: 1,
      };
    },

    list({ path_prefix = "", tags: wanted = [] }) {
      const items = [...docs.values()]
        .filter(({ path, tags }) => path.startsWith(path_prefix) && wanted.every((tag) => tags.includes(tag)))
        .map(({ id, title, path, at, tags, extra }) => ({
          id,
          title,
          path,
          updated: at,
          tags,
          source_url: "",
          derived_from_ids: [],
          metadata: extra,
        }));
      return { items, total: items.length };
    },
  };
  return { tools, tasks, claims, edges, claimsOf, isReady };
}
