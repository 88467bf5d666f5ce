// Checks the stand-in's traffic against what GitLab publishes. Its Go client is always used. Its OpenAPI description,
// doc/api/openapi/openapi_v3.yaml in its source, is in no package, and is used too if OPENAPI_OF_GITLAB names a copy.
import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { provideGoModule } from "../programs.js";
import { describeClient, toPathPattern } from "./client-description.js";

const CLIENT = "gitlab.com/gitlab-org/api/client-go/v3@v3.40.0";

/** Fields whose type the description gets wrong. GitLab's source and the examples in its manual have these. */
const CORRECTED_TYPES = { access_level: "integer", add_labels: "string", labels: ["array", "string"] };

const typeOf = (value) => (Array.isArray(value) ? "array" : Number.isInteger(value) ? "integer" : typeof value);

let loading;

/** Returns a function that lists what is wrong with a request and its reply. */
export function loadDescription() {
  loading ??= load(process.env.OPENAPI_OF_GITLAB);
  return loading;
}

async function load(file) {
  const specs = [describeClient(await provideGoModule(CLIENT))];
  if (file) {
    const text = readFileSync(file, "utf8");
    specs.push(file.endsWith(".json") ? JSON.parse(text) : parse(text, { maxAliasCount: -1 }));
  }
  const checkers = specs.map(createChecker);
  return (...exchange) => checkers.flatMap((findProblems) => findProblems(...exchange));
}

function createChecker(spec) {
  const resolve = (schema) => (schema?.$ref ? spec.components.schemas[schema.$ref.split("/").at(-1)] : schema);

  /** The description marks no reply's field as nullable, and gives many a list as one of its items. */
  function check(given, value, name) {
    const schema = resolve(given);
    if (value === null || value instanceof Blob) return [];
    if (CORRECTED_TYPES[name]?.includes(typeOf(value))) return [];
    const choices = schema.oneOf ?? schema.anyOf ?? schema.allOf;
    if (choices) return choices.some((each) => check(each, value, name).length === 0) ? [] : [`${name} fits no type`];
    if (Array.isArray(value) && schema.type === "array" && !schema.items) return [];
    if (Array.isArray(value)) return value.flatMap((item) => check(schema.items ?? schema, item, name));
    if (schema.type && schema.type !== typeOf(value)) return [`${name} is not of the type ${schema.type}`];
    if (schema.enum && !schema.enum.includes(value)) return [`${name} cannot be ${value}`];
    if (!schema.properties) return [];
    return Object.entries(value).flatMap(([key, field]) =>
      schema.properties[key] ? check(schema.properties[key], field, key) : `${name} has no field ${key}`,
    );
  }

  function checkQuery({ parameters = [] }, name, value) {
    const schema = parameters.find((each) => each.in === "query" && each.name === name)?.schema;
    if (!schema) return [`unknown parameter ${name}`];
    return check(schema.items ?? schema, /^(?:\d+|true|false)$/.test(value) ? JSON.parse(value) : value, name);
  }

  const schemaOf = (message) => Object.values(message?.content ?? {})[0]?.schema;

  return function findProblems(route, { query, body }, [status, reply]) {
    const [method, path] = route.split(" ");
    const operations = spec.paths[`/api/v4${path}`] ?? spec.paths[`/api/v4${toPathPattern(path)}`];
    const operation = operations?.[method.toLowerCase()];
    if (!operation) return ["the description has no such operation"];
    const missing = (resolve(schemaOf(operation.requestBody))?.required ?? []).filter((name) => !(name in body));
    const response = operation.responses[status] ?? operation.responses.default;
    const replySchema = status < 300 && reply && !Buffer.isBuffer(reply) && schemaOf(response);
    return [
      ...Object.entries(query).flatMap(([name, value]) => checkQuery(operation, name, value)),
      ...missing.map((name) => `${name} is missing`),
      ...(Object.keys(body).length > 0 ? check(schemaOf(operation.requestBody), body, "the request") : []),
      ...(status < 300 && !response ? [`${status} is not a documented status`] : []),
      ...(replySchema ? check(replySchema, reply, "the reply") : []),
    ];
  };
}
