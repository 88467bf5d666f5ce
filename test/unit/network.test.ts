import { expect, test } from "vitest";
import { detectForge } from "../../src/forges/detect.js";
import { openForge } from "../../src/forges/index.js";
import { isPrivateAddress } from "../../src/host/addresses.js";
import { pickBasicVariables, pickRunVariables } from "../../src/lib/environment.js";

const GITHUB = { kind: "github", apiUrl: "https://api.github.com", owner: "acme", repo: "app" };
const GITEA = { GITEA_URL: "https://git.example.com/gitea/" };
const ON_GITEA = { kind: "gitea", apiUrl: "https://git.example.com/gitea/api/v1", owner: "acme", repo: "app" };

test.each([
  ["https://github.com/acme/app.git", {}, GITHUB],
  ["https://user:secret@GitHub.com/acme/app/", GITEA, GITHUB],
  ["git@github.com:acme/app.git", {}, GITHUB],
  ["ssh://git@ssh.github.com:443/acme/app", {}, GITHUB],
  [
    "git@ghe.example.com:acme/app.git",
    { GITHUB_API_URL: "https://ghe.example.com/api/v3" },
    { ...GITHUB, apiUrl: "https://ghe.example.com/api/v3" },
  ],
  ["https://git.example.com/gitea/acme/app.git", GITEA, ON_GITEA],
  ["ssh://git@git.example.com:2222/acme/app.git", GITEA, ON_GITEA],
  ["https://gitlab.example.com/acme/app.git", GITEA, undefined],
  ["https://github.com.example.com/acme/app.git", {}, undefined],
  ["/srv/git/acme/app.git", GITEA, undefined],
])("the forge of %s", async (url, env, forge) => {
  expect(await detectForge([url], env)).toEqual(forge);
});

test("a Gitea token is used for the server that GITEA_URL names and no other", async () => {
  const env = { ...GITEA, GITEA_TOKEN: "token" };
  expect(await openForge(await detectForge(["https://codeberg.org/acme/app"], env), env)).toBeUndefined();
  const { serves } = await openForge(ON_GITEA, env);
  expect(["git.example.com", "example.com"].map(serves)).toEqual([true, false]);
});

test("loopback, private and link-local addresses are private in every spelling", () => {
  const closed = [
    "127.0.0.1",
    "127.9.9.9",
    "0.0.0.0",
    "::",
    "::1",
    "::ffff:127.0.0.1",
    "::ffff:7f00:1",
    "10.1.2.3",
    "172.31.0.1",
    "192.168.0.1",
    "169.254.0.1",
    "fd00::1",
    "fe80::1",
  ];
  expect(closed.filter((address) => !isPrivateAddress(address))).toEqual([]);
  expect(["198.51.100.77", "2001:db8::77"].filter(isPrivateAddress)).toEqual([]);
});

test("no program is looked up in a relative folder of PATH, which could be an agent's tree", () => {
  for (const scrub of [pickRunVariables, pickBasicVariables])
    expect(scrub({ PATH: "./node_modules/.bin::/bin:." }).PATH).toBe("/bin");
});

test("a run is given what it needs of the environment, and the service no credential", () => {
  const env = {
    PATH: "/bin",
    GH_TOKEN: "t",
    SSH_AUTH_SOCK: "s",
    AWS_SECRET_ACCESS_KEY: "k",
    GIT_DIR: "/elsewhere",
    NODE_OPTIONS: "--x",
  };
  expect([Object.keys(pickRunVariables(env)), Object.keys(pickBasicVariables(env))]).toEqual([
    ["PATH", "GH_TOKEN", "SSH_AUTH_SOCK"],
    ["PATH"],
  ]);
});
