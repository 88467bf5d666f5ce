// A lab queue on the real Gitea: its users, and what its issues look like from outside.

import { request } from "node:http";
import { LabClient } from "../../src/client/lab-client.js";
import { startGitea } from "./gitea.js";
import { serve } from "./http.js";
import { runInProcess } from "./in-process/cli.js";
import { runAsChild } from "./world.js";

/** It is put together here, so that no file holds one. */
export const LEAKED = ["ghp", "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0iLaB3d"].join("_");

export async function startLab() {
  const gitea = await startGitea();
  const tokens = { operator: gitea.token };
  for (const user of ["timmy", "vincent", "stranger"]) {
    await gitea.addUser(user);
    tokens[user] = await gitea.tokenFor(user, ["write:repository", "write:issue"]);
  }
  const envOf = (user) => ({ GITEA_URL: gitea.url, GITEA_TOKEN: tokens[user] });
  let made = 0;

  /** A private repository that timmy and vincent write to, and the stranger reads. */
  async function queue({ init = true } = {}) {
    const name = `operator/lab-${++made}`;
    const path = `/repos/${name}`;
    await gitea.api("POST", "/user/repos", {
      name: `lab-${made}`,
      private: true,
      auto_init: true,
      default_branch: "main",
    });
    for (const [user, permission] of Object.entries({ timmy: "write", vincent: "write", stranger: "read" }))
      await gitea.api("PUT", `${path}/collaborators/${user}`, { permission });
    const as = (user, method, below, body?) => gitea.call(`token ${tokens[user]}`, method, path + below, body);
    const api = (...call) => as("operator", ...call);
    const client = (agent, env = {}) =>
      new LabClient({ repo: name, agent, env: { ...envOf(agent ?? "operator"), ...env } });
    if (init) await client().init(["timmy", "vincent"]);
    let known = [];
    const labels = async (number) => (await api("GET", `/issues/${number}/labels`)).map((label) => label.name).sort();
    const comments = async (number) => (await api("GET", `/issues/${number}/comments`)).map(({ body }) => body);
    return {
      name,
      api,
      as,
      client,
      labels,
      comments,
      seen: async (number) => [await labels(number), await comments(number)],
      say: (user, number, body) => as(user, "POST", `/issues/${number}/comments`, { body }),
      async issue(names = ["agent:timmy", "state:ready"], { title = "Add a greeting", body = "Please." } = {}) {
        if (!names.every((each) => known.some((label) => label.name === each)))
          known = await api("GET", "/labels?limit=50");
        const ids = names.map((each) => known.find((label) => label.name === each).id);
        return (await api("POST", "/issues", { title, body, labels: ids })).number;
      },
      /** The command, as that user and with nothing else in its environment. */
      cli: (user, args, { env = {}, ...options } = {}) =>
        (options.cwd ? runAsChild : runInProcess)(["lab", ...args.map(String), "--repo", name], {
          env: {
            PATH: "/usr/bin:/bin",
            HOME: "/nonexistent",
            ...envOf(user),
            ...(user !== "operator" && { LAB_AGENT: user }),
            ...env,
          },
          ...options,
        }),
      clone(world) {
        const folder = world.folder("clone");
        world.git(
          world.root,
          "clone",
          `${gitea.url.replace("//", `//operator:${tokens.operator}@`)}/${name}.git`,
          folder,
        );
        world.git(folder, "remote", "set-url", "origin", `${gitea.url}/${name}.git`);
        return folder;
      },
    };
  }

  /** Gitea behind a proxy. `meddle` may hold a request up, or answer "request" or "reply" to cut that off. */
  function proxy(meddle) {
    return serve(async (incoming, outgoing, body) => {
      const cut = await meddle(incoming);
      if (cut === "request") return incoming.socket.destroy();
      const { method, headers } = incoming;
      const forwarded = request(gitea.url + incoming.url, { method, headers }, (reply) =>
        cut === "reply" ? incoming.socket.destroy() : reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)),
      );
      forwarded.end(body);
    });
  }

  return { gitea, tokens, envOf, queue, proxy, close: gitea.close };
}
