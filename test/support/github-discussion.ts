// The GitHub stand-in's reviews, comments, permissions and statuses.

export function page(items, query) {
  const size = Math.min(100, Number(query.get("per_page") ?? 30));
  return items.slice((Number(query.get("page") ?? 1) - 1) * size).slice(0, size);
}

let seconds = 0;
/** A time that is later than the one before. GitHub's are in whole seconds. */
export const tick = () => new Date(Date.UTC(2026, 0, 1, 0, 0, ++seconds)).toISOString().replace(".000", "");

export function discussionHandlers({ example, user, git, tip, invalid, writers, mayPush }) {
  // They have outgrown 32 bits.
  let lastId = 3_000_000_000;
  const shown = (template, { author, ...fields }) => ({ ...template, ...fields, user: user(author) });
  const review = (each) => shown(example("pulls/list-reviews", 200)[0], each);
  const conversation = (each) => shown(example("issues/create-comment", 201), each);
  function inline(each) {
    const { in_reply_to_id, start_line, start_side, original_start_line, ...template } = example(
      "pulls/create-review-comment",
      201,
    );
    return shown(template, each);
  }

  /** Adds to a PR's `reviews`, `inline` or `conversation`. */
  function add(pr, list, fields) {
    const id = ++lastId;
    const added = { id, html_url: `${pr.url}#${list}-${id}`, updated_at: tick(), ...fields };
    pr[list].push(added);
    return added;
  }
  const edit =
    (list, present) =>
    ({ repo, params, body }) => {
      const found = [...repo.pulls, ...repo.issues]
        .flatMap((pr) => pr[list] ?? [])
        .find(({ id }) => id === Number(params.comment_id));
      return found
        ? [200, present(Object.assign(found, body, { updated_at: tick() }))]
        : [404, { message: "Not Found" }];
    };

  /** GitHub takes a comment only on a line that the PR's diff shows. */
  function isInDiff(repo, pr, { path, line, commit_id }) {
    const hunks = git(repo, "diff", `${tip(repo, pr.base)}...${commit_id}`, "--", path).matchAll(
      /^@@ \S+ \+(\d+)(?:,(\d+))?/gm,
    );
    return [...hunks].some(([, start, count = 1]) => line >= Number(start) && line < Number(start) + Number(count));
  }

  const handlers = {
    "users/get-authenticated": ({ caller }) => [
      403,
      { message: `Resource not accessible by ${caller.login}'s integration` },
    ],
    "pulls/list-reviews": ({ pr, query }) => [200, page(pr.reviews, query).map(review)],
    "pulls/list-review-comments": ({ pr, query }) => [200, page(pr.inline, query).map(inline)],
    "issues/list-comments": ({ pr, query }) => [200, page(pr.conversation, query).map(conversation)],
    "issues/create-comment": ({ pr, body, caller }) => [
      201,
      conversation(add(pr, "conversation", { ...body, author: caller.login })),
    ],
    "issues/update-comment": edit("conversation", conversation),
    "pulls/update-review-comment": edit("inline", inline),
    "pulls/create-review-comment": ({ repo, pr, body, caller }) =>
      isInDiff(repo, pr, body)
        ? [201, inline(add(pr, "inline", { ...body, author: caller.login }))]
        : invalid("pull_request_review_thread.line must be part of the diff"),
    "pulls/create-reply-for-review-comment"({ pr, params, body, caller }) {
      const root = pr.inline.find(({ id, in_reply_to_id }) => id === Number(params.comment_id) && !in_reply_to_id);
      if (!root) return [404, { message: "Not Found" }];
      const { path, line, commit_id } = root;
      return [
        201,
        inline(add(pr, "inline", { ...body, path, line, commit_id, in_reply_to_id: root.id, author: caller.login })),
      ];
    },
    "repos/get-collaborator-permission-level"({ repo, caller, params: { username } }) {
      if (!mayPush(caller, repo)) return [403, { message: "Must have push access to view collaborator permission." }];
      const permission = (repo.parent ? [repo.owner] : writers).includes(username) ? "write" : "read";
      return [200, { permission, role_name: permission, user: null }];
    },
    "issues/check-user-can-be-assigned": ({ params }) =>
      writers.includes(params.assignee) ? [204] : [404, { message: "Not Found" }],
    "repos/get-combined-status-for-ref"({ repo, params, query }) {
      const template = example("repos/get-combined-status-for-ref", 200);
      const statuses = repo.statuses
        .filter(({ sha }) => sha === params.ref)
        .map(({ sha, ...status }) => ({ ...template.statuses[0], ...status }));
      return [200, { ...template, statuses: page(statuses, query), total_count: statuses.length }];
    },
    "checks/list-for-ref"({ repo, params, query, caller }) {
      if (caller.cannotRead?.includes("checks"))
        return [403, { message: "Resource not accessible by personal access token" }];
      const [template] = example("checks/list-for-ref", 200).check_runs;
      const runs = repo.checkRuns.filter(({ head_sha }) => head_sha === params.ref);
      const presented = runs.map(({ slug = "another-app", ...run }) => ({
        ...template,
        ...run,
        app: { ...template.app, slug },
        output: { ...template.output, annotations_count: 0, ...run.output },
      }));
      return [200, { total_count: runs.length, check_runs: page(presented, query) }];
    },
  };
  return { handlers, add };
}
