import { InputError } from "../../lib/errors.js";
import type { Tracker } from "../tracker.js";
import { readEditedBrief } from "./brief.js";
import { Lithos } from "./client.js";
import { createLithosQueue } from "./queue.js";
import type { LithosRef } from "./rules/ref.js";
import { server } from "./server.js";
import { LithosStory } from "./story.js";

/** Tasks on a Lithos server. */
export const lithos: Tracker<LithosRef> = {
  server,
  readEditedBrief,

  open: async (ref) => new LithosStory(ref),

  createQueues({ config }) {
    const address = config.servers.lithos;
    return address ? [createLithosQueue(new Lithos(address.url, address.agent), config)] : [];
  },

  adoptRef(ref, { servers, path }) {
    if (!servers.lithos) throw new InputError(`The story is a Lithos task, and ${path} has no lithos_url.`);
    return { ...ref, ...servers.lithos };
  },

  // The other host's claim would otherwise block this host for up to an hour.
  async releaseFormerClaim(former, own) {
    if (former.agent === own.agent) return;
    const story = new LithosStory({ ...own, agent: former.agent });
    await story.withdraw(null).finally(() => story.close());
  },
};
