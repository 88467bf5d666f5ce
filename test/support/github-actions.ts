// The GitHub stand-in's Actions. A job is also a check run with the same id and no summary; its log is behind a redirect.
import { page } from "./github-discussion.js";

export const FORBIDDEN = [403, { message: "Resource not accessible by personal access token" }];

let lastId = 5_000_000_000;

/** Adds a finished run of a workflow with one job. */
export function addJob(repo, { sha, name, conclusion = "failure", log = "", annotations = [] }) {
  const id = ++lastId;
  repo.jobs.push({ id, head_sha: sha, name, conclusion, log, annotations });
  const output = { title: null, summary: null, text: null, annotations_count: annotations.length };
  repo.checkRuns.push({ id, head_sha: sha, name, conclusion, output, slug: "github-actions" });
}

/** `storeUrl` gives the address of the store that logs are redirected to. */
export function actionsHandlers({ example, storeUrl }) {
  const jobOf = (repo, id) => repo.jobs.find((job) => job.id === Number(id));
  return {
    "actions/list-workflow-runs-for-repo"({ repo, query, caller }) {
      if (caller.cannotRead?.includes("actions")) return FORBIDDEN;
      const [template] = example("actions/list-workflow-runs-for-repo", 200).workflow_runs;
      const runs = repo.jobs
        .filter(({ head_sha }) => head_sha === query.get("head_sha"))
        .map(({ id, head_sha, conclusion }) => ({ ...template, id, head_sha, conclusion, status: "completed" }));
      return [200, { total_count: runs.length, workflow_runs: page(runs.toReversed(), query) }];
    },
    "actions/list-jobs-for-workflow-run"({ repo, params }) {
      const [template] = example("actions/list-jobs-for-workflow-run", 200).jobs;
      const { id, name, conclusion } = jobOf(repo, params.run_id);
      return [200, { total_count: 1, jobs: [{ ...template, id, name, conclusion, created_at: template.started_at }] }];
    },
    "actions/download-job-logs-for-workflow-run": ({ repo, params, caller }) =>
      caller.cannotRead?.includes("actions")
        ? FORBIDDEN
        : [302, undefined, { location: storeUrl(jobOf(repo, params.job_id).log) }],
    "checks/list-annotations"({ repo, params }) {
      const [template] = example("checks/list-annotations", 200);
      return [200, jobOf(repo, params.check_run_id).annotations.map((each) => ({ ...template, ...each }))];
    },
  };
}
