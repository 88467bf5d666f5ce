import { z } from "zod";
import { type Issues, unlessNotFound } from "./forge.js";
import type { GiteaApi } from "./gitea-api.js";
import { commentOf, written } from "./gitea-discussion.js";
import { hasLabels, issueSchema, toIssues } from "./issue-schema.js";

const eventSchema = z.object({
  type: z.string(),
  /** For a label, "1" when it was put on. */
  body: z.string(),
  label: z.object({ name: z.string() }).nullish(),
  user: z.object({ login: z.string() }).nullish(),
  created_at: z.string(),
});

export function giteaIssues({ call, list }: GiteaApi): Issues {
  return {
    async issue(number) {
      const found = await call(issueSchema, "GET", `/issues/${number}`).catch(unlessNotFound);
      return found && toIssues([found])[0];
    },

    async issuesLabelled(labels) {
      const filter = `&state=open&type=issues&labels=${encodeURIComponent(labels.join(","))}`;
      return toIssues(await list(issueSchema, "/issues", filter)).filter((issue) => hasLabels(issue, labels));
    },

    async labellings(number) {
      // Without pages it gives every event, and with them its total is that of the page.
      const events = (await call(z.array(eventSchema).nullable(), "GET", `/issues/${number}/timeline`)) ?? [];
      return events.flatMap(({ type, body, label, user, created_at: at }) =>
        type === "label" && body === "1" && label ? { label: label.name, by: user?.login ?? "", at } : [],
      );
    },

    async issueComments(number) {
      const found = await call(
        z.array(written.extend({ updated_at: z.string() })),
        "GET",
        `/issues/${number}/comments`,
      );
      return found.map((each) => ({ ...commentOf("conversation", each), updatedAt: each.updated_at }));
    },
  };
}
