// A real Gitea on loopback, with SQLite and its built-in SSH server.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { eventually, freePort } from "./http.js";
import { findProgram } from "./programs.js";
import { scratchFolder, writeFiles } from "./world.js";

const NOBODY = 65534;
export const PASSWORD = "not-a-secret-1";

export async function startGitea() {
  const dir = scratchFolder("gitea");
  const [port, sshPort] = [await freePort(), await freePort()];
  const url = `http://127.0.0.1:${port}`;
  writeFiles(dir, {
    "app.ini": `
RUN_MODE = prod
WORK_PATH = ${dir}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = ${url}/
OFFLINE_MODE = true
LFS_START_SERVER = true
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_PORT = ${sshPort}
SSH_SERVER_HOST_KEYS = ssh/gitea.ed25519
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
DISABLE_GIT_HOOKS = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Error
`,
  });
  // Gitea refuses to run as root, and another user may not be able to reach the cache.
  const binary = join(dir, "gitea");
  copyFileSync(findProgram("gitea"), binary);
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) execFileSync("chown", ["-R", `${NOBODY}:${NOBODY}`, dir]);
  const options = {
    ...user,
    cwd: dir,
    env: {
      PATH: "/usr/bin:/bin:/usr/local/bin:/opt/homebrew/bin",
      HOME: dir,
      USER: user.uid ? "nobody" : process.env.USER,
    },
  };
  const config = ["--config", join(dir, "app.ini")];
  const admin = (...args) =>
    execFileSync(binary, [...args, ...config], { ...options, encoding: "utf8", stdio: "pipe" });
  admin("migrate");
  admin(
    "admin",
    "user",
    "create",
    "--admin",
    "--username",
    "operator",
    "--password",
    PASSWORD,
    "--email",
    "operator@example.com",
    "--must-change-password=false",
  );
  const server = spawn(binary, ["web", ...config], { ...options, stdio: "ignore" });
  await eventually(async () => server.exitCode !== null || (await fetch(`${url}/api/v1/version`)).ok, "Gitea");
  if (server.exitCode !== null) throw new Error(`Gitea exited with ${server.exitCode} as it started on ${url}.`);

  async function call(authorization, method, path, body?) {
    const response = await fetch(`${url}/api/v1${path}`, {
      method,
      headers: { authorization, "content-type": "application/json" },
      body: body && JSON.stringify(body),
    });
    const text = await response.text();
    if (!response.ok)
      throw Object.assign(new Error(`${method} ${path}: ${response.status} ${text}`), { status: response.status });
    return text ? JSON.parse(text) : undefined;
  }
  let made = 0;
  async function tokenFor(login, scopes) {
    return (
      await call(`Basic ${btoa(`${login}:${PASSWORD}`)}`, "POST", `/users/${login}/tokens`, {
        name: `token-${++made}`,
        scopes,
      })
    ).sha1;
  }
  const adminToken = await tokenFor("operator", ["all"]);
  const api = (method, path, body?) => call(`token ${adminToken}`, method, path, body);
  // No more than the docs ask for.
  const token = await tokenFor("operator", ["write:repository", "write:issue"]);

  return {
    url,
    sshPort,
    token,
    tokenFor,
    api,
    call,
    env: { GITEA_URL: url, GITEA_TOKEN: token },
    addUser: (username) =>
      api("POST", "/admin/users", {
        username,
        password: PASSWORD,
        email: `${username}@example.com`,
        must_change_password: false,
      }),

    /** Puts a local repo on the server and makes that its `origin`. The remote's URL holds no credential. */
    async host(world, repo, { name = `repo-${++made}`, isPrivate = true } = {}) {
      const branch = world.git(repo, "branch", "--show-current");
      await api("POST", "/user/repos", { name, private: isPrivate, default_branch: branch });
      const pushUrl = `http://operator:${adminToken}@127.0.0.1:${port}/operator/${name}.git`;
      world.git(repo, "push", pushUrl, branch);
      world.git(repo, "remote", "add", "origin", `${url}/operator/${name}.git`);
      const path = `/repos/operator/${name}`;
      await eventually(async () => !(await api("GET", path)).empty, "the push to be indexed");
      return { name, path, pushUrl, pulls: () => api("GET", `${path}/pulls?state=all`) };
    },

    /** The API cannot resolve a thread, so this signs in to the site. */
    async resolveThread(repo, commentId) {
      const cookies = new Map();
      async function visit(path, form?) {
        const response = await fetch(url + path, {
          redirect: "manual",
          headers: { cookie: [...cookies].map((pair) => pair.join("=")).join("; ") },
          ...(form && { method: "POST", body: new URLSearchParams({ ...form, _csrf: cookies.get("_csrf") }) }),
        });
        for (const cookie of response.headers.getSetCookie()) cookies.set(...cookie.split(";")[0].split("="));
        if (response.status >= 400) throw new Error(`${path}: ${response.status}`);
      }
      await visit("/user/login");
      await visit("/user/login", { user_name: "operator", password: PASSWORD });
      await visit("/");
      const form = { origin: "timeline", action: "Resolve", comment_id: commentId };
      await visit(`/operator/${repo}/issues/resolve_conversation`, form);
    },

    /** A comment's Markdown as Gitea shows it. */
    async render(repo, text) {
      const body = JSON.stringify({ Mode: "comment", Context: `/operator/${repo.name}`, Text: text });
      const headers = { authorization: `token ${adminToken}`, "content-type": "application/json" };
      return (await fetch(`${url}/api/v1${repo.path}/markup`, { method: "POST", headers, body })).text();
    },

    /** Gitea refuses a merge until it has checked the PR in the background. */
    merge: (repo, number, options = {}) =>
      eventually(
        () => api("POST", `${repo.path}/pulls/${number}/merge`, { Do: "merge", ...options }).then(() => true),
        "the merge",
      ),

    async close() {
      if (server.exitCode === null && server.kill("SIGKILL")) await once(server, "exit");
      rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
