import { expect, test } from "vitest";
import { loadDescription } from "../../support/gitlab/description.js";

test.for([
  ["an operation", "GET /projects/{id}/wishes", {}, [], "the description has no such operation"],
  ["a parameter", "GET /projects/{id}/issues", { query: { colour: "red" } }, [], "unknown parameter colour"],
  [
    "a request's field",
    "POST /projects/{id}/merge_requests",
    { body: { head: "a" } },
    {},
    "the request has no field head",
  ],
  ["a reply's field", "GET /projects/{id}/issues", {}, [{ number: 1 }], "the reply has no field number"],
  ["a nested type", "GET /projects/{id}/issues", {}, [{ author: { id: "1" } }], "id is not of the type integer"],
])("the stand-in could not get away with %s that GitLab lacks", async ([, route, request, reply, problem]) => {
  const findProblems = await loadDescription();
  expect(findProblems(route, { query: {}, body: {}, ...request }, [200, reply])).toContain(problem);
});
