// Reads GitLab's own Go client as an API description: its routes, and the types of their options and replies. The source
// is downloaded into .cache/ like the tests' programs. The result has the shape of an OpenAPI document.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const SCALARS = {
  string: "string",
  "time.Time": "string",
  ISOTime: "string",
  bool: "boolean",
  int: "integer",
  int64: "integer",
};

/** Paths are compared without the names of their parameters. */
export const toPathPattern = (path) => path.replace(/\{\w+\}|%[sd]/g, "{}");

export function describeClient(folder) {
  const files = readdirSync(folder).filter((name) => name.endsWith(".go") && !name.endsWith("_test.go"));
  const source = files.map((name) => readFileSync(join(folder, name), "utf8")).join("\n");
  const findAll = (pattern) => new Map([...source.matchAll(pattern)].map(([, name, text]) => [name, text]));
  const structs = findAll(/^type (\w+) struct \{\n([\s\S]*?)^\}/gm);
  const aliases = findAll(/^(?:type |\t)([A-Z]\w+) +(?:= )?([\w.[\]]+)$/gm);
  const routes = findAll(/(route\w+) += route\("([^"]+)"\)/g);

  function toSchema(goType) {
    const name = goType.replace(/^\*/, "");
    if (name.startsWith("[]")) return { type: "array", items: toSchema(name.slice(2)) };
    if (SCALARS[name]) return { type: SCALARS[name] };
    if (structs.has(name)) return { $ref: name };
    return aliases.has(name) ? toSchema(aliases.get(name)) : {};
  }

  function listFields(name) {
    const lines = (structs.get(name) ?? structs.get(aliases.get(name)) ?? "").split("\n");
    return lines.flatMap((line) => {
      const [, embedded] = /^\t\*?(\w+)$/.exec(line) ?? [];
      const [, type, key] = /^\t\w+ +(\S+) +`.*?(?:json|url):"(\w+)/.exec(line) ?? [];
      if (embedded) return listFields(embedded);
      return key ? [[key, toSchema(type)]] : [];
    });
  }

  const paths = {};
  for (const text of source.split(/^func /m)) {
    const [, reply, route] = /\bdo\[(\S+)\]\([\s\S]*?withPath\((route\w+)/.exec(text) ?? [];
    if (!route) continue;
    const method = /http\.Method(\w+)/.exec(text)?.[1].toLowerCase() ?? "get";
    const options = /\bopts? \*(\w+)/.exec(text)?.[1];
    // The client pages every list, and one function serves the uploads of both projects and groups.
    const fields = [...listFields(options), ...(reply.startsWith("[]") ? listFields("ListOptions") : [])];
    const path = `/api/v4/${toPathPattern(routes.get(route).replace(/^%s\//, "projects/"))}`;
    const replySchema = toSchema(reply.replace(/\bT$/, "MarkdownUpload"));
    const upload = text.includes("withUpload(") ? [["file", {}]] : [];
    const body = { type: "object", properties: Object.fromEntries([...fields, ...upload]) };
    paths[path] ??= {};
    paths[path][method] ??= {
      parameters: fields.map(([name, schema]) => ({ in: "query", name, schema })),
      requestBody: { content: { "application/json": { schema: body } } },
      responses: { default: { content: { "application/json": { schema: replySchema } } } },
    };
  }
  const toObject = (name) => [name, { type: "object", properties: Object.fromEntries(listFields(name)) }];
  return { paths, components: { schemas: Object.fromEntries([...structs.keys()].map(toObject)) } };
}
