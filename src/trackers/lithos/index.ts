import { readTrackerConfig } from "../../config/host-file.js";
import { DEFAULT_ROUTE, isOurRoute } from "../../config/rules/host-config.js";
import { getErrorMessage, InputError } from "../../lib/errors.js";
import { requireTaskId } from "../rules/ref.js";
import { buildTaskLayer } from "../rules/task-settings.js";
import { findRepoRoot } from "../source.js";
import type { Tracker } from "../tracker.js";
import { readEditedBrief } from "./brief.js";
import { Lithos, withLithos } from "./client.js";
import { fetchProjectLayers } from "./project-doc.js";
import { createLithosQueue } from "./queue.js";
import type { LithosRef } from "./rules/ref.js";
import { LithosStory } from "./story.js";

/** Tasks on a Lithos server. */
export const lithos: Tracker<LithosRef> = {
  open: async (ref) => new LithosStory(ref),

  createQueues: ({ config }) =>
    config.lithos ? [createLithosQueue(new Lithos(config.lithos.url, config.lithos.agent), config)] : [],

  adoptRef(ref, config) {
    if (!config.lithos) throw new InputError(`The story is a Lithos task, and ${config.path} has no lithos_url.`);
    return { ...ref, ...config.lithos };
  },

  // The other host's claim would otherwise block this host for up to an hour.
  async releaseFormerClaim(former, own) {
    if (former.agent === own.agent) return;
    const story = new LithosStory({ ...own, agent: former.agent });
    await story.withdraw(null).finally(() => story.close());
  },

  async readStory(source, options, env) {
    if (!("taskId" in source)) return undefined;
    const id = requireTaskId(source.taskId.trim());
    const config = await readTrackerConfig(options, env);
    if (!config.lithos)
      throw new InputError(
        `No Lithos is configured. Pass --lithos-url, set LITHOS_URL, or put lithos_url under [orchestrator] in ${config.path}.`,
      );
    const route = config.routes.find(isOurRoute)?.name ?? DEFAULT_ROUTE.name;
    const ref: LithosRef = {
      kind: "lithos",
      ...config.lithos,
      id,
      route,
      completes: options.completeOnApproval ?? false,
    };
    const task = new LithosStory(ref);
    const { story, project, layers } = await task.fetch().finally(() => task.close());
    const repo = await findRepoRoot(options.repo ?? config.projects[project ?? ""]?.repo, env);
    return { taskId: id, repo, story, storyPath: null, tracker: ref, layers: [buildTaskLayer(id, story), ...layers] };
  },

  async readProjectLayers(project, config) {
    if (config.projects[project]?.issues) return [];
    return (await withLithos(config.lithos, (server) => fetchProjectLayers(server, project))) ?? [];
  },

  probeServer: ({ lithos: address, routes, path }) =>
    withLithos(address, async (server) => {
      await server.tasks("task_ready", { tags: routes[0]?.match.tags, limit: 1 }).catch((error: unknown) => {
        throw new InputError(`${getErrorMessage(error)} Start it, or correct lithos_url in ${path}.`);
      });
      return `Lithos answers at ${server.url}`;
    }),

  readEditedBrief,
};
