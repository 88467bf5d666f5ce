import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createIdentity } from "../../src/supervisor/network/authority.js";
import { serve } from "../support/http.js";
import { createWorld } from "../support/in-process/world.js";
import { LEAKED } from "../support/lab.js";
import { historyOf, triesOf } from "../support/operator.js";
import { lacks } from "../support/programs.js";
import { approving, write } from "../support/script.js";
import { withNpm, writeFiles } from "../support/world.js";

const ALONE = ["--review-profile", "minimal", "--check-command", "lint=true"];

describe.skipIf(lacks("bwrap", "temporal"))("what is done for a sandbox outside it", () => {
  let world;
  beforeAll(async () => {
    world = await createWorld({ realAgents: true });
    withNpm(world);
  });
  afterAll(() => world.close());

  /** It has no refresh token, so nothing tries to renew it. */
  function login(accessToken, expiresAt) {
    const text = JSON.stringify({ claudeAiOauth: { accessToken, expiresAt } });
    writeFiles(world.home, { ".claude/.credentials.json": text });
    return text;
  }
  const loggedIn = { env: { ANTHROPIC_API_KEY: undefined } };

  test("a login that the host's CLI renews during a turn is used at once, and is never written", async () => {
    login("Access-1", Date.now() + 3600_000);
    let renewed;
    world.script((turn) => {
      renewed = login("Access-2", Date.now() + 3600_000);
      return approving()(turn);
    });
    const keys = [];
    const gateway = await serve(async ({ url, headers }, response, body) => {
      keys.push(headers.authorization);
      expect(headers["anthropic-beta"]).toContain("oauth");
      const answer = await fetch(world.model.url + url, { method: "POST", body });
      response.writeHead(200, { "content-type": "text/event-stream" }).end(await answer.text());
    });
    const env = { ...loggedIn.env, ANTHROPIC_BASE_URL: gateway.url };
    const { json, stderr } = await world.run(world.story(), world.repo(), ALONE, { env });
    await gateway.close();
    // The first is the test request.
    expect([json.develop_status, keys], stderr).toEqual([
      "approved",
      ["Bearer Access-1", "Bearer Access-1", "Bearer Access-2"],
    ]);
    expect(readFileSync(join(world.home, ".claude/.credentials.json"), "utf8")).toBe(renewed);
  });

  test("a login that expires for good during a turn stops the run with the long-lived alternative", async () => {
    login("Access-1", Date.now() + 3600_000);
    world.script(() => login("Access-1", 1) && "true");
    const { json, stderr } = await world.run(world.story(), world.repo(), ALONE, loggedIn);
    expect([json.develop_status, triesOf(json.run_dir, "coder")[0]]).toEqual(["infra_failed", "auth_failed"]);
    expect(stderr).toMatch(/has expired.*claude setup-token/);
  });

  test("the model and an allowed host are reached through a company's proxy, on its authority", async () => {
    const identity = await createIdentity(["model.invalid", "docs.invalid"]);
    const site = await serve(async ({ url, headers }, response, body) => {
      if (headers.host === "docs.invalid") return response.end("the docs");
      const answer = await fetch(world.model.url + url, { method: "POST", body });
      response.writeHead(200, { "content-type": "text/event-stream" }).end(await answer.text());
    }, identity);
    const tunnels = new Set();
    const proxy = createServer().on("connect", ({ url, headers }, socket) => {
      tunnels.add(`${url} ${atob(headers["proxy-authorization"].slice("Basic ".length))}`);
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      pipeline(socket, connect(site.port, "127.0.0.1"), socket, () => {});
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    writeFiles(world.home, { "company.pem": identity.authority });
    const env = {
      ANTHROPIC_BASE_URL: "https://model.invalid",
      HTTPS_PROXY: `http://me:Proxy-pass-1@127.0.0.1:${proxy.address().port}`,
      NODE_EXTRA_CA_CERTS: join(world.home, "company.pem"),
    };
    world.script(approving({ coder: "curl -sS https://docs.invalid/ > greeting.txt; env" }));
    const repo = world.repo({ ".story-develop.yml": "develop_network_allow: [docs.invalid]\n" });
    const { json, stderr } = await world.run(world.story(), repo, ALONE, { env });
    proxy.close();
    await site.close();
    expect(world.git(repo, "show", `${json.branch}:greeting.txt`), stderr).toBe("the docs");
    expect([...tunnels]).toEqual(["model.invalid:443 me:Proxy-pass-1", "docs.invalid:443 me:Proxy-pass-1"]);
    expect(world.model.turns[0].output).not.toContain("Proxy-pass-1");
  });

  test("a check that was blocked passes once the host is allowed, and a pasted key stays out of the history", async () => {
    const server = await serve((_, response) => response.end("ok"));
    const host = `127.0.0.1:${server.port}`;
    world.script(approving());
    const check = ["--test-command", `curl -sSf --noproxy '' ${server.url}`, "--max-rounds", "1"];
    const { json } = await world.run(world.story(), world.repo(), [...ALONE, ...check]);
    expect([json.develop_status, json.blocked_hosts]).toEqual(["max_rounds", [host]]);
    const answer = `My key is ${world.env.ANTHROPIC_API_KEY}.`;
    const resumed = await world.json(["resume", json.run_id, "--allow-host", host, "--answer", answer]);
    await server.close();
    expect([resumed.json.develop_status, resumed.json.blocked_hosts ?? []], resumed.stderr).toEqual(["approved", []]);
    const payloads = JSON.stringify(await historyOf(world, json.workflow_id)).match(/(?<="data":")[^"]*/g);
    expect(payloads.map(atob).join()).toContain("My key is [redacted].");
  });

  test("a run that ends on a credential cannot be delivered, unless the project calls that file a fixture", async () => {
    world.script(approving({ coder: write({ "fixtures/a.txt": LEAKED }) }));
    const repo = world.repo();
    const { json } = await world.run(world.story(), repo, [...ALONE, "--max-rounds", "1"]);
    const delivered = await world.cli(["deliver", json.run_id]);
    expect([json.develop_status, delivered.exitCode > 0]).toEqual(["max_rounds", true]);
    expect(delivered.stderr).toContain("adds a GitHub or GitLab token, in fixtures/a.txt");
    expect(world.git(repo, "log", "--all", "--name-only")).not.toContain("a.txt");
    const allowed = world.repo({ ".story-develop.yml": "develop_secret_fixtures: [fixtures]\n" });
    expect((await world.run(world.story(), allowed, ALONE)).json.develop_status).toBe("approved");
  });

  test("a registry's redirect to a storage host is followed without the token, and opens neither that nor a private one", async () => {
    const asked = [];
    const companyProxy = await serve(({ url, headers }, response) => {
      asked.push(`${url} ${headers.authorization}`);
      response.end("THE-PACKAGE");
    });
    const internal = await serve((_, response) => response.end("INTERNAL"));
    const registry = await serve(({ url }, response) => {
      response
        .writeHead(302, { location: url.endsWith("large") ? "http://storage.example/large.zip" : internal.url })
        .end();
    });
    const fetches = [`${registry.url}/large`, `${registry.url}/inward`, "http://storage.example/direct"];
    world.script(approving({ coder: `${fetches.map((url) => `curl -sL --noproxy '' ${url}`).join("; ")}; touch a` }));
    const env = {
      PIP_INDEX_URL: `${registry.url.replace("//", "//me:Pip-token-1@")}/simple`,
      HTTP_PROXY: companyProxy.url,
      NO_PROXY: "127.0.0.1",
    };
    const { json } = await world.run(world.story(), world.repo({ "requirements.txt": "" }), ALONE, { env });
    await Promise.all([companyProxy, internal, registry].map((server) => server.close()));
    expect(asked).toEqual(["http://storage.example/large.zip undefined"]);
    expect(world.model.turns[0].output.match(/THE-PACKAGE|INTERNAL/g)).toEqual(["THE-PACKAGE"]);
    expect(json.blocked_hosts).toEqual([`127.0.0.1:${internal.port}`, "storage.example"]);
  });
});
