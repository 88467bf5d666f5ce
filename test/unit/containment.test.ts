import { rmSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { resolveSettings } from "../../src/config/rules/resolve.js";
import { ForgeHttp } from "../../src/forges/http.js";
import { Git } from "../../src/git/git.js";
import { isAlreadyIn } from "../../src/git/leaks.js";
import { findKnownSecrets, maskSecrets } from "../../src/git/secret-scanner.js";
import { findCompanyProxy } from "../../src/host/company-proxy.js";
import { decideAdmission, normaliseEntry, parseTarget } from "../../src/lib/allowlist.js";
import { listSecrets, redact } from "../../src/lib/secrets.js";
import { readPackageSources } from "../../src/registries/index.js";
import { buildBasicAuth, listRegistrySecrets } from "../../src/registries/registry.js";
import { findAuthorization } from "../../src/supervisor/network/registry-broker.js";
import { findRoute } from "../../src/supervisor/network/route.js";
import { Redactor } from "../../src/supervisor/redactor.js";
import { checkLinks } from "../../src/trackers/lab/links.js";
import { serve } from "../support/http.js";
import { layer, SEED } from "../support/records.js";
import { scratchFolder, writeFiles } from "../support/world.js";

describe("the allowlist", () => {
  const allow = ["example.com", "*.cdn.example", "db.internal:5432", "localhost:3000"];
  test.each([
    ["example.com", 443, "anywhere"],
    ["EXAMPLE.com.", 80, "anywhere"],
    ["example.com", 22, "refused"],
    ["www.example.com", 443, "refused"],
    ["notexample.com", 443, "refused"],
    ["a.b.cdn.example", 443, "if public"],
    ["cdn.example", 443, "refused"],
    ["evilcdn.example", 443, "refused"],
    ["db.internal", 5432, "anywhere"],
    ["db.internal", 443, "refused"],
    ["127.0.0.1", 3000, "anywhere"],
    ["127.0.0.1", 7233, "refused"],
  ])("%s:%i is %s", (host, port, expected) => {
    expect(decideAdmission({ open: false, allow }, parseTarget(host, port))).toBe(expected);
  });

  test("takes an entry as people write it, and none that would match everything", () => {
    const written = [
      "https://Example.com:8443/a/b",
      "*.example.com",
      "[::1]:80",
      "*",
      "*.com",
      "a b",
      "a:99999",
      "u@h",
    ];
    expect(written.map(normaliseEntry)).toEqual([
      "example.com:8443",
      "*.example.com",
      "[::1]:80",
      ...Array(5).fill(undefined),
    ]);
  });

  test("is the project's, the flags' and the host's together, and no story's", () => {
    const { settings } = resolveSettings([
      layer("task", { develop_network: "open", develop_network_allow: ["story.example"] }),
      layer("project", { develop_network_allow: ["project.example"] }),
      layer("flags", { "--allow-host": ["flag.example"] }),
      layer("host", { story_develop: { network_allow: ["host.example"] } }),
    ]);
    expect([settings.network, settings.networkAllow]).toEqual([
      "allowlist",
      ["project.example", "flag.example", "host.example"],
    ]);
  });

  async function route(network, host, addresses) {
    const asked = [];
    const resolve = async (name) => asked.push(name) && addresses.map((address) => ({ address, family: 4 }));
    const full = { open: false, allow: [], registries: [], proxy: {}, ...network };
    return { open: (await findRoute({ host, port: 443 }, true, full, resolve)) !== undefined, asked };
  }

  test("does not even look up a name that it refuses", async () => {
    expect(await route({}, "data.example", ["198.51.100.7"])).toEqual({ open: false, asked: [] });
  });

  test.each([
    [{ open: true }, ["198.51.100.7"], true],
    [{ open: true }, ["198.51.100.7", "10.0.0.1"], false],
    [{ open: true }, ["::ffff:127.0.0.1"], false],
    [{ open: true, proxy: { HTTPS_PROXY: "proxy.example:3128" } }, ["192.168.0.1"], false],
    [{ open: true, proxy: { HTTPS_PROXY: "proxy.example:3128" } }, [], true],
    [{ allow: ["*.a.example"] }, ["10.0.0.1"], false],
    [{ allow: ["x.a.example"] }, ["10.0.0.1"], true],
  ])("with %j, a name at %j is open: %s", async (network, addresses, open) => {
    expect((await route(network, "x.a.example", addresses)).open).toBe(open);
  });

  test("also bounds the links that the host fetches for an agent", async () => {
    const rules = {
      forge: "https://forge.example",
      fetchOwnPage: async () => undefined,
      reach: { open: false, allow: [] },
    };
    expect(await checkLinks(["https://stranger.invalid/data"], rules)).toEqual([
      "link: https://stranger.invalid/data (unchecked: a host outside the network allowlist)",
    ]);
  });
});

test("a company's proxy is used for all but loopback and NO_PROXY", () => {
  const env = { https_proxy: "proxy:3128", NO_PROXY: ".corp.example, 10.0.0.0/8,plain.example:8443" };
  const hosts = [
    "a.example",
    "corp.example",
    "git.corp.example",
    "notcorp.example",
    "10.2.3.4",
    "127.0.0.1",
    "plain.example",
  ];
  expect(hosts.filter((host) => findCompanyProxy(env, { host, port: 443 }, true) === "http://proxy:3128")).toEqual([
    "a.example",
    "notcorp.example",
    "plain.example",
  ]);
});

test("a forge is reached through the company's proxy, and is sent no credential in a body", async () => {
  const proxy = await serve(({ url }, response, body) => response.end(`${url} ${body}`));
  const send = new ForgeHttp().for({ HTTP_PROXY: proxy.url, SOME_KEY: "Key-12345" }, "Token-12345");
  const response = await send("http://forge.invalid/issues", { method: "POST", body: '"Key-12345 Token-12345"' });
  expect(await response.text()).toBe('http://forge.invalid/issues "[redacted] [redacted]"');
  await proxy.close();
});

describe("a known secret", () => {
  test("is a variable that is named like one, or the password in an address", () => {
    const env = { A_TOKEN: " t ", DB: "postgres://u:p%40ss@h/db", SSH_KEY: "/home/me/key", KEYBOARD: "uk" };
    expect(listSecrets(env)).toEqual(["t", "p%40ss", "p@ss"]);
    expect(listSecrets({ PGPASSWORD: "a", MAIL_APIKEY: "b", HOTKEY: "c", COMPAT: "d" })).toEqual(["a", "b"]);
  });

  test("is taken out as JSON and addresses spell it, unless it is a plain word", () => {
    expect(redact('a/"b+12345 a/\\"b+12345 a%2F%22b%2B12345 postgres', ['a/"b+12345', "postgres"])).toBe(
      "[redacted] [redacted] [redacted] postgres",
    );
  });

  test("is taken out of a stream wherever that is cut, and nothing else is changed", () => {
    const secret = "Aab-Aab-é1";
    const piece = fc.constantFrom(secret, "Aab-", "Aab-Aab-", "é", "x", "\n");
    fc.assert(
      fc.property(fc.array(piece), fc.integer({ min: 1, max: 15 }), (pieces, size) => {
        const [bytes, redactor, out] = [Buffer.from(pieces.join("")), new Redactor([secret]), []];
        for (let at = 0; at < bytes.length; at += size) out.push(redactor.pass(bytes.subarray(at, at + size)));
        expect(Buffer.concat([...out, redactor.rest()]).toString()).toBe(redact(pieces.join(""), [secret]));
      }),
      SEED,
    );
  });
});

describe("a credential of a known shape", () => {
  test.each([
    'account_id: "111122223334"',
    "mongodb://root:Ab3dE6gh@mongo:27017/",
    "https://user:pass@example.com/x",
    "SLACK_BOT_TOKEN=xoxb-your-bot-token",
    `GITHUB_TOKEN=ghp_${"x".repeat(36)}`,
    '"Authorization": "Bearer test-token-for-user-number-1"',
  ])("is not %s", async (text) => {
    expect(await findKnownSecrets(text, [])).toEqual([]);
  });

  test("is masked to its end", async () => {
    const text = `AWS_SECRET_ACCESS_KEY=${"/aB3".repeat(10)} postgres://app:${"Ab3d".repeat(3)}@db.acme.io/app`;
    expect(await maskSecrets(text, [])).not.toMatch(/aB3|Ab3d/);
  });

  test("is new although the base has a key that begins alike", async () => {
    const folder = scratchFolder("keys");
    const git = new Git(folder, { PATH: process.env.PATH });
    const key = (rest) => `the long first line of every key\n${rest}`;
    writeFiles(folder, { key: key("old") });
    for (const args of [["init"], ["add", "key"]]) await git.run(args);
    const trees = [await git.line(["write-tree"])];
    const held = await Promise.all(["old", "new"].map((rest) => isAlreadyIn(git, trees, { text: key(rest) })));
    rmSync(folder, { recursive: true });
    expect(held).toEqual([true, false]);
  });
});

describe("a registry's token", () => {
  async function sources(ecosystem, files, env = {}, { npmrc = [], registryTokens = {} } = {}) {
    const HOME = scratchFolder("registries");
    writeFiles(HOME, files);
    const found = await readPackageSources(
      { needs: { ecosystems: [ecosystem], hosts: [], npmrc, gitDependencies: [] }, settings: { registryTokens } },
      { HOME, ...env },
    );
    rmSync(HOME, { recursive: true });
    return found;
  }
  const [TOKEN, BASE] = ["Token-12345", "https://r.example/team/"];

  test.each([
    [
      "Node",
      { ".npmrc": `\uFEFF@a:registry = ${BASE}\r\n//r.example/team/:_authToken="${TOKEN}"\r\n` },
      {},
      `Bearer ${TOKEN}`,
    ],
    ["Node", { ".npmrc": `registry=${BASE}\n//r.example/:_authToken=\${MINE}` }, { MINE: TOKEN }, `Bearer ${TOKEN}`],
    ["Node", {}, { npm_config_registry: `https://me:${TOKEN}@r.example/team` }, buildBasicAuth("me", TOKEN)],
    [
      "Python",
      { ".config/pip/pip.conf": `[global]\nindex-url = https://me:${TOKEN}@r.example/team/simple\n` },
      {},
      buildBasicAuth("me", TOKEN),
    ],
    [
      "Python",
      { ".netrc": `machine r.example\n login me\n password ${TOKEN}\n` },
      { UV_INDEX: `team=${BASE}simple` },
      buildBasicAuth("me", TOKEN),
    ],
    [
      "Node",
      { ".yarnrc.yml": `npmScopes:\r\n  a: { npmRegistryServer: "${BASE}", npmAuthToken: "\${MINE}" }\r\n` },
      { MINE: TOKEN },
      `Bearer ${TOKEN}`,
    ],
    [
      "Node",
      {
        ".yarnrc.yml": `npmRegistryServer: ${BASE}\nnpmRegistries:\n  //r.example/team: { npmAuthIdent: "me:${TOKEN}" }`,
      },
      {},
      buildBasicAuth("me", TOKEN),
    ],
    [
      "Python",
      { ".config/uv/uv.toml": `[[index]]\nurl = "https://me:${TOKEN}@r.example/team/simple"\ndefault = true` },
      {},
      buildBasicAuth("me", TOKEN),
    ],
    [
      "Go",
      { ".config/go/env": `GOPROXY=https://me:${TOKEN}@r.example/team,direct\n` },
      {},
      buildBasicAuth("me", TOKEN),
    ],
    [
      "Rust",
      {
        ".cargo/config.toml": `[registries.a]\nindex = "sparse+${BASE}index/"`,
        ".cargo/credentials.toml": `[registries.a]\ntoken = "${TOKEN}"`,
      },
      {},
      TOKEN,
    ],
  ])("is found for %s in %j %j, and is not in what the sandbox is given", async (ecosystem, files, env, header) => {
    const { registries, homeFiles, env: inside } = await sources(ecosystem, files, env);
    expect(findAuthorization(new URL(`${BASE}a/a.tgz`), registries)).toBe(header);
    expect(registries.flatMap(listRegistrySecrets)).toContain(TOKEN);
    expect(JSON.stringify([homeFiles, inside])).toContain("r.example/team");
    expect(JSON.stringify([homeFiles, inside])).not.toContain(TOKEN);
  });

  test.each([
    ["Node", ".yarnrc.yml"],
    ["Python", ".config/uv/uv.toml"],
    ["Rust", ".cargo/config.toml"],
  ])("is not quoted from a broken file of %s's, which is named", async (ecosystem, file) => {
    const { problems } = await sources(ecosystem, { [file]: `token: "${TOKEN}\n- [` });
    expect(problems).toEqual([expect.stringContaining(`${file} is not valid`)]);
    expect(problems[0]).not.toContain(TOKEN);
  });

  test("is a variable of the host's only if a repo may ask for that one", async () => {
    const npmrc = (name) => [
      ["registry", BASE],
      ["//r.example/team/:_authToken", `\${${name}}`],
    ];
    const env = { NPM_TOKEN: TOKEN, GITHUB_TOKEN: "Forge-12345" };
    const [own, forge] = await Promise.all(
      Object.keys(env).map((name) => sources("Node", {}, env, { npmrc: npmrc(name) })),
    );
    expect([own, forge].map(({ registries }) => registries.flatMap(listRegistrySecrets))).toEqual([[TOKEN], []]);
    expect(forge.problems).toEqual([expect.stringMatching(/GITHUB_TOKEN, which a repo may not ask for/)]);
  });

  test("for npm's own registry serves a yarn.lock too, and a repo's registry on localhost opens no port", async () => {
    const files = { ".npmrc": `//registry.npmjs.org/:_authToken=${TOKEN}` };
    const { registries } = await sources("Node", files, {}, { npmrc: [["registry", "http://localhost:4873"]] });
    expect(findAuthorization(new URL("https://registry.yarnpkg.com/@a/b"), registries)).toBe(`Bearer ${TOKEN}`);
    expect(JSON.stringify(registries)).not.toContain("localhost");
  });

  test("goes only to packages under its own address", async () => {
    const { registries } = await sources("none", {}, { MINE: TOKEN }, { registryTokens: { [BASE]: "MINE" } });
    const paths = [
      "team/a",
      "team/@a%2fb",
      "teams/a",
      "team/../a",
      "team/..%2fa",
      "team/%252e%252e/a",
      "team/-/whoami",
      "team/-/npm/v1/tokens",
    ];
    expect(paths.filter((path) => findAuthorization(new URL(`https://r.example/${path}`), registries))).toEqual(
      paths.slice(0, 2),
    );
  });
});
