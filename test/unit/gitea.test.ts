import { expect, test } from "vitest";
import { gitea } from "../../src/forges/gitea/index.js";
import { sendJson, serve } from "../support/http.js";

test.for([
  ["1.25.0", "gitea-actions"],
  ["11.0.1+gitea-1.22.0", "forgejo-actions"],
])("on a server of version %s, a token with no user of its own is only %s", async ([version, login]) => {
  const server = await serve(({ url }, response) => sendJson(response, url === "/version" ? 200 : 403, { version }));
  const forge = await gitea.connect({ kind: "gitea", apiUrl: server.url, owner: "acme", repo: "app" }, "token", fetch);
  expect(await forge.selves()).toEqual([login]);
  await server.close();
});
