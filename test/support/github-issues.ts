// The GitHub stand-in's issues. They are numbered from 101, clear of its PRs.
import { page, tick } from "./github-discussion.js";

export function issueHandlers({ example, user, label }) {
  function present({ number, title, body, state, author, labels, url, created_at, updated_at }) {
    const { pull_request, ...template } = example("issues/add-assignees", 201);
    return {
      ...template,
      number,
      title,
      body,
      body_html: body.replace(/!\[([^\]]*)\]\((\S+)\)/g, '<img src="$2" alt="$1">'),
      state,
      html_url: url,
      user: user(author),
      labels: labels.map(label),
      created_at,
      updated_at,
    };
  }
  return {
    "issues/get": ({ repo, pr }) => (repo.issues.includes(pr) ? [200, present(pr)] : [404, { message: "Not Found" }]),
    "issues/list-for-repo"({ repo, query }) {
      const wanted = query.get("labels").split(",");
      const found = repo.issues.filter(
        ({ state, labels }) => state === "open" && wanted.every((name) => labels.includes(name)),
      );
      return [200, page(found.toReversed(), query).map(present)];
    },
    "issues/list-dependencies-blocked-by": ({ pr, query }) => [200, page(pr.blockedBy, query).map(present)],
    "issues/list-sub-issues": ({ pr, query }) => [200, page(pr.subIssues, query).map(present)],
    "issues/list-events": ({ pr, query }) => [
      200,
      page(pr.events, query).map(({ name, by, at }, id) => ({
        id,
        node_id: "",
        url: "",
        commit_id: null,
        commit_url: null,
        performed_via_github_app: null,
        event: "labeled",
        actor: user(by),
        created_at: at,
        label: { name, color: "ededed" },
      })),
    ],
  };
}

export function openIssue(repo, site, fields) {
  const number = 101 + repo.issues.length;
  const times = { created_at: tick(), updated_at: tick() };
  const issue = {
    number,
    url: `${site}/acme/${repo.name}/issues/${number}`,
    state: "open",
    labels: [],
    events: [],
    blockedBy: [],
    subIssues: [],
    conversation: [],
    ...times,
    ...fields,
  };
  repo.issues.push(issue);
  return issue;
}

export function labelIssue(issue, by, name) {
  Object.assign(issue, { labels: [...new Set([...issue.labels, name])], updated_at: tick() });
  issue.events.push({ name, by, at: issue.updated_at });
}
