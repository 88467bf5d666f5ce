// The GitHub stand-in's GraphQL. Queries are run against GitHub's published schema, which checks them and their answers.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { buildSchema, graphqlSync } from "graphql";
import { ROOT } from "./programs.js";

let schema;

export function answerGraphql({ query, variables }, findRepo) {
  schema ??= buildSchema(readFileSync(join(ROOT, "node_modules/@octokit/graphql-schema/schema.graphql"), "utf8"), {
    assumeValid: true,
  });
  const rootValue = { repository: ({ owner, name }) => repository(findRepo(owner, name)) };
  return graphqlSync({ schema, source: query, variableValues: variables, rootValue });
}

function repository(repo) {
  return {
    ref: ({ qualifiedName }) => ({
      refUpdateRule: repo.protectedBranches.includes(qualifiedName.replace("refs/heads/", ""))
        ? { viewerCanPush: false, requiresSignatures: false }
        : null,
    }),
    issue: ({ number }) => ({
      closedByPullRequestsReferences: ({ includeClosedPrs }) => ({
        nodes: repo.pulls
          .filter(({ body }) => new RegExp(`\\b(?:close|fix|resolve)e?[sd]? #${number}\\b`, "i").test(body))
          .map(({ url, state, merged_at }) => ({ url, state: merged_at ? "MERGED" : state.toUpperCase() }))
          .filter(({ state }) => includeClosedPrs || state === "OPEN"),
      }),
    }),
    pullRequest: ({ number }) => ({
      reviewThreads({ first, after }) {
        const roots = repo.pulls[number - 1].inline.filter(({ in_reply_to_id }) => !in_reply_to_id);
        const end = Number(after ?? 0) + first;
        return {
          pageInfo: { hasNextPage: end < roots.length, endCursor: String(end) },
          nodes: roots.slice(end - first, end).map(({ id }) => ({
            isResolved: repo.resolvedThreads.includes(id),
            comments: { nodes: [{ fullDatabaseId: String(id) }] },
          })),
        };
      },
    }),
  };
}
