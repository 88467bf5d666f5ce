import type { Octokit } from "@octokit/rest";
import { type Issues, unlessNotFound } from "./forge.js";
import { all, commentOf } from "./github-discussion.js";
import { hasLabels, issueSchema, toIssues } from "./issue-schema.js";

export function githubIssues({ rest }: Octokit, at: { owner: string; repo: string }): Issues {
  return {
    async issue(issue_number) {
      const found = await rest.issues.get({ ...at, issue_number }).catch(unlessNotFound);
      return found && toIssues([issueSchema.parse(found.data)])[0];
    },

    async issuesLabelled(labels) {
      const filter = { ...at, state: "open" as const, labels: labels.join(",") };
      const found = await all(async (query) => (await rest.issues.listForRepo({ ...filter, ...query })).data);
      return toIssues(issueSchema.array().parse(found)).filter((issue) => hasLabels(issue, labels));
    },

    async labellings(issue_number) {
      const events = await all(async (query) => (await rest.issues.listEvents({ ...at, issue_number, ...query })).data);
      return events.flatMap((each) =>
        each.event === "labeled" && "label" in each
          ? { label: each.label.name, by: each.actor?.login ?? "", at: each.created_at }
          : [],
      );
    },

    async issueComments(issue_number) {
      const found = await all(
        async (query) => (await rest.issues.listComments({ ...at, issue_number, ...query })).data,
      );
      return found.map((each) => ({ ...commentOf("conversation", each), updatedAt: each.updated_at }));
    },
  };
}
