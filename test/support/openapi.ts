// GitHub's own description of its REST API, as a router, a validator and a source of example replies.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import Ajv from "ajv";
import addFormats from "ajv-formats";

export function githubApi(operationIds) {
  const text = readFileSync(
    createRequire(import.meta.url).resolve("@octokit/openapi/generated/api.github.com.json"),
    "utf8",
  );
  // OpenAPI 3.0 allows `nullable` beside `anyOf` or `allOf`; ajv wants a `type` with it.
  const spec = JSON.parse(text, (_, value) => {
    if (value?.nullable === true && value.enum) return { ...value, enum: [...new Set([...value.enum, null])] };
    if (typeof value?.nullable !== "boolean" || value.type) return value;
    const { nullable, ...schema } = value;
    return nullable ? { anyOf: [schema, { type: "null" }] } : schema;
  });
  const ajv = addFormats(new Ajv({ strict: false, logger: false, validateSchema: false }));
  ajv.addSchema({ components: { schemas: spec.components.schemas } }, "github");
  const deref = (node) =>
    node?.$ref
      ? node.$ref
          .split("/")
          .slice(1)
          .reduce((at, key) => at[key], spec)
      : node;
  const compiled = new Map();

  function problems(schema, value) {
    if (!compiled.has(schema))
      compiled.set(
        schema,
        ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/components', '"github#/components'))),
      );
    const validate = compiled.get(schema);
    return validate(value) ? [] : [ajv.errorsText(validate.errors)];
  }

  const operations = Object.entries(spec.paths).flatMap(([path, methods]) =>
    Object.entries(methods)
      .filter(([, { operationId }]) => operationIds.includes(operationId))
      .map(([method, operation]) => ({
        ...operation,
        method: method.toUpperCase(),
        pattern: new RegExp(`^${path.replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`),
      })),
  );
  const replyOf = (operation, status) => deref(operation.responses[status])?.content?.["application/json"];

  return {
    route: (method, path) =>
      operations.find((operation) => operation.method === method && operation.pattern.test(path)),

    requestProblems(operation, query, body) {
      const parameters = new Map(
        (operation.parameters ?? []).map(deref).map((parameter) => [parameter.name, parameter]),
      );
      const schema = operation.requestBody?.content["application/json"].schema;
      return [
        ...[...query].flatMap(([name, value]) =>
          parameters.has(name)
            ? problems(parameters.get(name).schema, /^\d+$/.test(value) ? Number(value) : value)
            : `unknown parameter ${name}`,
        ),
        ...(schema ? problems(schema, body) : []),
        ...Object.keys(schema?.properties ? body : {}).flatMap((key) =>
          key in schema.properties ? [] : `unknown field ${key}`,
        ),
      ];
    },

    replyProblems(operation, status, body) {
      if (!operation.responses[status]) return status < 400 ? [`${status} is not a documented status`] : [];
      const schema = replyOf(operation, status)?.schema;
      return schema ? problems(schema, body) : [];
    },

    example(operationId, status) {
      const { examples } = replyOf(
        operations.find((operation) => operation.operationId === operationId),
        status,
      );
      return structuredClone(deref(Object.values(examples)[0]).value);
    },
  };
}
