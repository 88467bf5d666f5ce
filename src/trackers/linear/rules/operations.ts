// Every request that is sent to Linear, with the shape of its answer.
//
// Linear charges for a list by the size that is asked for, and multiplies the sizes of nested lists. So the daemon's
// poll asks for short ones, and fetches the rest for the few issues that have more.

import { z } from "zod";

export interface Operation<Answer> {
  document: string;
  answer: z.ZodType<Answer>;
}

export interface Page<Node> {
  nodes: Node[];
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
}

const PAGE_INFO = "pageInfo { hasNextPage endCursor }";

function pageOf<Node>(node: z.ZodType<Node>): z.ZodType<Page<Node>> {
  const pageInfo = z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullable() });
  return z.object({ nodes: z.array(node), pageInfo });
}

/** An operation that reads one page of one of an issue's lists. */
function issueList<Node>(list: string, fields: string, node: z.ZodType<Node>): Operation<Page<Node>> {
  return {
    document: `query ${list}($id: String!, $after: String) {
      issue(id: $id) { page: ${list}(first: 50, after: $after) { nodes { ${fields} } ${PAGE_INFO} } }
    }`,
    answer: z.object({ issue: z.object({ page: pageOf(node) }) }).transform(({ issue }) => issue.page),
  };
}

function mutation(name: string, document: string): Operation<unknown> {
  return { document, answer: z.object({ [name]: z.object({ success: z.literal(true) }) }) };
}

/** Linear sends times in UTC, and the rules compare them as epoch milliseconds. */
const time = z.iso.datetime().transform((text) => Date.parse(text));
/** An object of which only the presence matters. */
const present = z.object({}).nullable();

const USER = "isMe active guest app";
const userSchema = z.object({ isMe: z.boolean(), active: z.boolean(), guest: z.boolean(), app: z.boolean() });
export type User = z.infer<typeof userSchema>;

const LABEL = "id name parent { name }";
const labelSchema = z.object({ id: z.string(), name: z.string(), parent: z.object({ name: z.string() }).nullable() });
export type Label = z.infer<typeof labelSchema>;

const SUMMARY = "id identifier archivedAt trashed state { type }";
const summarySchema = z.object({
  id: z.string(),
  identifier: z.string(),
  archivedAt: z.string().nullable(),
  trashed: z.boolean().nullable(),
  state: z.object({ type: z.string() }),
});
export type IssueSummary = z.infer<typeof summarySchema>;

const RELATION = `type issue { ${SUMMARY} }`;
const relationSchema = z.object({ type: z.string(), issue: summarySchema });

const ISSUE = `${SUMMARY} number url title description priority createdAt updatedAt team { key }`;
const issueSchema = summarySchema.extend({
  number: z.number(),
  url: z.string(),
  title: z.string(),
  description: z.string().nullable(),
  priority: z.number(),
  createdAt: z.iso.datetime(),
  updatedAt: z.iso.datetime(),
  team: z.object({ key: z.string() }),
});
export type Issue = z.infer<typeof issueSchema>;

const ORIGIN = `creator { ${USER} } botActor { type } externalUserCreator { id } asksRequester { id }
  asksExternalUserRequester { id } integrationSourceType`;
const originSchema = z.object({
  creator: userSchema.nullable(),
  botActor: present,
  externalUserCreator: present,
  asksRequester: present,
  asksExternalUserRequester: present,
  integrationSourceType: z.string().nullable(),
});
/** Who or what created an issue. */
export type Origin = z.infer<typeof originSchema>;

const COMMENT = `id body createdAt editedAt user { ${USER} } botActor { type } externalUser { id }`;
const commentSchema = z.object({
  id: z.string(),
  body: z.string(),
  createdAt: time,
  editedAt: time.nullable(),
  user: userSchema.nullable(),
  botActor: present,
  externalUser: present,
});
export type Comment = z.infer<typeof commentSchema>;

const CHANGE = `createdAt updatedAt actor { ${USER} } botActor { type } addedLabelIds toTitle updatedDescription
  descriptionUpdatedBy { ${USER} }`;
const changeSchema = z.object({
  createdAt: time,
  updatedAt: time,
  actor: userSchema.nullable(),
  botActor: present,
  addedLabelIds: z.array(z.string()).nullable(),
  toTitle: z.string().nullable(),
  updatedDescription: z.boolean().nullable(),
  descriptionUpdatedBy: z.array(userSchema).nullable(),
});
/** An entry of an issue's history. */
export type Change = z.infer<typeof changeSchema>;

const listedSchema = issueSchema.extend({
  labels: pageOf(labelSchema),
  inverseRelations: pageOf(relationSchema),
  children: pageOf(summarySchema),
});
export type ListedIssue = z.infer<typeof listedSchema>;

const stateSchema = z.object({ id: z.string(), type: z.string(), position: z.number() });
export type WorkflowState = z.infer<typeof stateSchema>;

/** The types of the workflow states in which nothing is left to do. */
export const CLOSED_TYPES = ["completed", "canceled", "duplicate"];

export const LABELLED_ISSUES = {
  document: `query labelledIssues($teams: [String!], $label: String, $after: String) {
    issues(first: 25, after: $after, filter: {
      team: { key: { in: $teams } }
      state: { type: { nin: ${JSON.stringify(CLOSED_TYPES)} } }
      labels: { some: { name: { containsIgnoreCase: $label } } }
    }) {
      nodes {
        ${ISSUE}
        labels(first: 10) { nodes { ${LABEL} } ${PAGE_INFO} }
        inverseRelations(first: 10) { nodes { ${RELATION} } ${PAGE_INFO} }
        children(first: 10) { nodes { ${SUMMARY} } ${PAGE_INFO} }
      }
      ${PAGE_INFO}
    }
  }`,
  answer: z.object({ issues: pageOf(listedSchema) }).transform(({ issues }) => issues),
};

export const ONE_ISSUE = {
  document: `query issue($id: String!) { issue(id: $id) { ${ISSUE} ${ORIGIN} } }`,
  answer: z.object({ issue: issueSchema.extend(originSchema.shape) }).transform(({ issue }) => issue),
};

/** All that a story's poll needs, in one request. */
export const NEW_COMMENTS = {
  document: `query newComments($id: String!, $since: DateTimeOrDuration, $after: String) {
    issue(id: $id) {
      ${SUMMARY}
      comments(first: 20, after: $after, filter: { createdAt: { gt: $since } }) { nodes { ${COMMENT} } ${PAGE_INFO} }
    }
  }`,
  answer: z
    .object({ issue: summarySchema.extend({ comments: pageOf(commentSchema) }) })
    .transform(({ issue: { comments, ...issue } }) => ({ issue, ...comments })),
};

export const COMMENTS = issueList("comments", COMMENT, commentSchema);
export const HISTORY = issueList("history", CHANGE, changeSchema);
export const LABELS = issueList("labels", LABEL, labelSchema);
export const CHILDREN = issueList("children", SUMMARY, summarySchema);
/** The relations that other issues have to this one. */
export const RELATIONS = issueList("inverseRelations", RELATION, relationSchema);
export const ATTACHMENTS = issueList("attachments", "url", z.object({ url: z.string() }));

/** An issue's state, and those that its present team has. */
export const WORKFLOW = {
  document: `query workflow($id: String!) {
    issue(id: $id) { ${SUMMARY} team { states(first: 250) { nodes { id type position } } } }
  }`,
  answer: z
    .object({
      issue: summarySchema.extend({ team: z.object({ states: z.object({ nodes: z.array(stateSchema) }) }) }),
    })
    .transform(({ issue: { team, ...issue } }) => ({ issue, states: team.states.nodes })),
};

export const TEAMS = {
  document: `query teams($after: String) { teams(first: 100, after: $after) { nodes { key } ${PAGE_INFO} } }`,
  answer: z.object({ teams: pageOf(z.object({ key: z.string() })) }).transform(({ teams }) => teams),
};

export const ACCOUNT = {
  document: "query account { viewer { displayName } organization { urlKey } }",
  answer: z.object({ viewer: z.object({ displayName: z.string() }), organization: z.object({ urlKey: z.string() }) }),
};

export const CREATE_COMMENT = mutation(
  "commentCreate",
  `mutation commentCreate($id: String, $issueId: String, $body: String) {
    commentCreate(input: { id: $id, issueId: $issueId, body: $body }) { success }
  }`,
);

export const EDIT_COMMENT = mutation(
  "commentUpdate",
  "mutation commentUpdate($id: String!, $body: String) { commentUpdate(id: $id, input: { body: $body }) { success } }",
);

export const SET_STATE = mutation(
  "issueUpdate",
  "mutation issueUpdate($id: String!, $stateId: String) { issueUpdate(id: $id, input: { stateId: $stateId }) { success } }",
);

export const ATTACH_LINK = mutation(
  "attachmentCreate",
  `mutation attachmentCreate($issueId: String!, $url: String!, $title: String!) {
    attachmentCreate(input: { issueId: $issueId, url: $url, title: $title }) { success }
  }`,
);
