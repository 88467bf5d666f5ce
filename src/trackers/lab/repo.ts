import { z } from "zod";
import { getHttpStatus, unlessNotFound } from "../../forges/forge.js";
import { createGiteaApi, type GiteaApi, PAGE } from "../../forges/gitea/api.js";
import { createGiteaDiscussions } from "../../forges/gitea/discussion.js";
import { toGiteaSite } from "../../forges/gitea/site.js";
import { issueSchema } from "../../forges/issue-schema.js";
import type { ForgeRef } from "../../forges/rules/ref.js";
import type { Fetch } from "../../host/company-fetch.js";
import { getErrorMessage, InputError, UnreachableError } from "../../lib/errors.js";
import { parseForms } from "./rules/forms.js";
import { type Label, listLabelValues, type NewLabel, readLabelState, toLabelKey } from "./rules/labels.js";
import type { Labelling, LabIssue, Thread } from "./rules/thread.js";

const labelSchema = z.object({ id: z.int(), name: z.string() });
const labIssueSchema = issueSchema.extend({ labels: z.array(labelSchema) });
const eventSchema = z.object({
  id: z.int(),
  type: z.string(),
  /** For a label event, "1" if the label was added. */
  body: z.string(),
  label: labelSchema.nullish(),
  user: z.object({ login: z.string() }).nullish(),
  created_at: z.string(),
});
const timelineSchema = z.array(eventSchema.nullable()).nullable();
const aboutSchema = z.object({
  html_url: z.string(),
  default_branch: z.string(),
  archived: z.boolean(),
  has_issues: z.boolean(),
  permissions: z.object({ push: z.boolean() }),
});

export const TOKEN_HELP =
  "Set GITEA_TOKEN to a token of a user with write access, with the scopes write:issue and write:repository.";

/**
 * The Gitea repository behind a queue. It caches labels and permissions, so use it for one command or one poll only.
 */
export class LabRepo {
  readonly name: string;
  readonly api: GiteaApi;
  private known: Promise<{ about: z.infer<typeof aboutSchema>; labels: Label[] }> | undefined;
  private readonly writers = new Map<string, Promise<boolean>>();

  constructor(
    readonly ref: ForgeRef,
    private readonly token: string,
    private readonly fetch: Fetch,
  ) {
    this.name = `${ref.owner}/${ref.repo}`;
    this.api = createGiteaApi(ref, token, fetch);
  }

  /** Runs `work`, and turns Gitea's errors into messages that name the cause. */
  async explaining<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      const status = getHttpStatus(error);
      const message = getErrorMessage(error);
      const site = toGiteaSite(this.ref.apiUrl);
      if (status === 401 || status === 403) throw new InputError(`Gitea refused the token (${message}). ${TOKEN_HELP}`);
      if (error instanceof SyntaxError || error instanceof z.ZodError)
        throw new InputError(`${site} does not answer as Gitea does. Check GITEA_URL.`);
      if (status !== undefined && status < 500) throw new InputError(`Gitea refused that (${message}).`);
      if (status === undefined && !(error instanceof Error && error.name === "NoAnswerError")) throw error;
      throw new UnreachableError(`Gitea does not answer at ${site} (${message}). The same command is safe to repeat.`);
    }
  }

  read(): NonNullable<LabRepo["known"]> {
    this.known ??= Promise.allSettled([
      this.api.call(aboutSchema, "GET", ""),
      this.api.list(labelSchema, "/labels"),
      this.listOrganisationLabels(),
    ]).then(([about, own, shared]) => {
      if (about.status === "rejected" && getHttpStatus(about.reason) === 404)
        throw new InputError(
          `There is no repository ${this.name} at ${new URL(this.ref.apiUrl).host}, or the token cannot see it.`,
        );
      if (about.status === "rejected") throw about.reason;
      if (!about.value.has_issues) throw new InputError(`${this.name} has its issues turned off.`);
      if (own.status === "rejected") throw own.reason;
      return { about: about.value, labels: [...own.value, ...(shared.status === "fulfilled" ? shared.value : [])] };
    });
    return this.known;
  }

  /** An organisation's labels can be used in its repositories. Reading them needs a scope that the token may lack. */
  private async listOrganisationLabels(): Promise<Label[]> {
    const labels: Label[] = [];
    for (let page = 1, more = true; more; page++) {
      const url = `${this.ref.apiUrl}/orgs/${encodeURIComponent(this.ref.owner)}/labels?limit=${PAGE}&page=${page}`;
      const response = await this.fetch(url, { headers: { authorization: `token ${this.token}` } });
      const batch = z.array(labelSchema).parse(await response.json());
      labels.push(...batch);
      more = batch.length > 0 && labels.length < Number(response.headers.get("x-total-count"));
    }
    return labels;
  }

  async requireWriter(): Promise<void> {
    const { archived, permissions } = (await this.read()).about;
    if (archived) throw new InputError(`${this.name} is archived.`);
    if (!permissions.push) throw new InputError(`The token cannot write to ${this.name}. ${TOKEN_HELP}`);
  }

  /** Finds labels by name, and throws if one is missing, because Gitea would silently ignore it. */
  async findLabels(names: readonly string[]): Promise<Label[]> {
    const { labels } = await this.read();
    return names.map((name) => {
      const label = labels.find((each) => toLabelKey(each.name) === toLabelKey(name));
      if (!label)
        throw new InputError(`${this.name} has no label ${name}. Run: story-develop lab init --repo ${this.name}`);
      return label;
    });
  }

  async createLabel(label: NewLabel): Promise<void> {
    await this.api.call(labelSchema, "POST", "/labels", label);
    this.known = undefined;
  }

  /** Reads an issue with its comments and label events. Undefined for a PR, and for an issue that does not exist. */
  async readThread(number: number): Promise<Thread | undefined> {
    const { call, send } = this.api;
    const [found, known] = await Promise.all([
      call(labIssueSchema, "GET", `/issues/${number}`).catch(unlessNotFound),
      this.read(),
    ]);
    if (!found || found.pull_request) return undefined;
    // Without paging, Gitea returns every event as of one moment.
    const response = await send("GET", `/issues/${number}/timeline`);
    const timeline = timelineSchema.parse(await response.json()) ?? [];
    const events = timeline
      .filter((event) => event !== null)
      .map((event) => ({ ...event, at: Date.parse(event.created_at), by: event.user?.login ?? "" }))
      .sort((a, b) => a.id - b.id);
    const labellings = events.flatMap(({ type, id, at, by, label, body }): Labelling[] =>
      type === "label" && label ? [{ id, at, by, label, added: body === "1" }] : [],
    );
    // The issue was read a moment before its events, so the events are applied to its labels.
    const labels = new Map(found.labels.map((label) => [label.id, label]));
    for (const { label, added } of labellings) {
      if (added) labels.set(label.id, label);
      else labels.delete(label.id);
    }
    const issue = toLabIssue({ ...found, labels: [...labels.values()] });
    // Changing a label proves write access, except that a template adds labels in the name of the issue's author.
    for (const { by, added } of labellings) if (!added || by !== issue.author) this.trust(by);
    const comments = [];
    for (const { id, at, by, body } of events.filter(({ type }) => type === "comment")) {
      const trusted = await this.canWrite(by);
      comments.push({
        id,
        at,
        by,
        body,
        trusted,
        forms: trusted ? parseForms(body, listLabelValues("agent", known.labels)) : [],
      });
    }
    return { ...issue, comments, labellings, now: Date.parse(response.headers.get("date") ?? "") || Date.now() };
  }

  canWrite(login: string): Promise<boolean> {
    const answer =
      this.writers.get(login) ?? (login ? createGiteaDiscussions(this.api).canWrite(login) : Promise.resolve(false));
    this.writers.set(login, answer);
    return answer;
  }

  private trust(login: string): void {
    this.writers.set(login, Promise.resolve(true));
  }

  /**
   * One page of open issues, newest first, and the number of pages. Gitea may ignore labels in `wanted`, so the caller
   * has to check each issue.
   */
  async listIssues(
    wanted: readonly string[],
    page: number,
  ): Promise<{ issues: LabIssue[]; total: number; pages: number }> {
    const { labels } = await this.read();
    // The filter needs exact names, and a name that two labels share would match only issues that have both.
    const names = wanted.flatMap((name) => {
      const [label, ...twins] = labels.filter((each) => toLabelKey(each.name) === toLabelKey(name));
      return label && twins.length === 0 ? label.name : [];
    });
    const query = `state=open&type=issues&limit=${PAGE}&labels=${encodeURIComponent(names.join(","))}`;
    const response = await this.api.send("GET", `/issues?${query}&page=${page}`);
    const issues = z
      .array(labIssueSchema)
      .parse(await response.json())
      .map(toLabIssue);
    const total = Number(response.headers.get("x-total-count"));
    // A server's page size may be smaller than the one requested, so the count of pages is right only on the first
    // page.
    return { issues, total, pages: Math.ceil(total / (issues.length || PAGE)) };
  }

  async comment(number: number, body: string): Promise<number> {
    const posted = z.object({ id: z.int(), user: z.object({ login: z.string() }) });
    const { id, user } = await this.api.call(posted, "POST", `/issues/${number}/comments`, { body });
    this.trust(user.login);
    return id;
  }

  async editComment(id: number, body: string): Promise<void> {
    await this.api.send("PATCH", `/issues/comments/${id}`, { body });
  }

  /**
   * Deletes comments in order. Each is tried twice, because Gitea gives various errors when two hosts delete the same
   * one.
   */
  async deleteComments(ids: readonly number[]): Promise<void> {
    for (const id of ids) {
      const remove = () => this.api.send("DELETE", `/issues/comments/${id}`).catch(unlessNotFound);
      await remove().catch(remove);
    }
  }

  /** `PUT` replaces them all in one transaction, and `POST` adds. */
  async setLabels(method: "PUT" | "POST", number: number, labels: readonly Label[]): Promise<void> {
    await this.api.call(z.unknown(), method, `/issues/${number}/labels`, { labels: labels.map(({ id }) => id) });
  }

  async createIssue(title: string, body: string, labels: readonly Label[]): Promise<LabIssue> {
    return toLabIssue(
      await this.api.call(labIssueSchema, "POST", "/issues", { title, body, labels: labels.map(({ id }) => id) }),
    );
  }

  async listBranches(agent: string, number: number): Promise<{ name: string; commit: string }[]> {
    const ref = z.object({ ref: z.string(), object: z.object({ sha: z.string() }) });
    // It matches by prefix, and an empty repository answers 409 or 500.
    const path = `/git/refs/heads/${encodeURIComponent(agent)}/${number}-`;
    const refs = await this.api.call(z.union([ref, z.array(ref)]), "GET", path).catch(() => []);
    return [refs].flat().map(({ ref, object }) => ({ name: ref.replace("refs/heads/", ""), commit: object.sha }));
  }
}

function toLabIssue(found: z.infer<typeof labIssueSchema>): LabIssue {
  return {
    number: found.number,
    url: found.html_url,
    title: found.title,
    body: found.body ?? "",
    open: found.state === "open",
    author: found.user?.login ?? "",
    labels: found.labels,
    createdAt: found.created_at,
    updatedAt: found.updated_at,
    ...readLabelState(found.labels),
  };
}
