import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { getErrorMessage } from "../../lib/errors.js";
import { plural, toOneLine } from "../../lib/text.js";
import type { KnownRepository, LessonCommand, LessonReport } from "../api.js";
import { useStoredText } from "./drafts.js";
import { ErrorMessage, ExternalLink, Loading, Prose, ShowMore, useTitle } from "./parts.js";
import { send, useServer } from "./server.js";

interface Props {
  showToast(message: string): void;
}

export function Lessons({ showToast }: Props): JSX.Element {
  const { data: repositories, error } = useServer<KnownRepository[]>("repositories", {});
  const [chosen, setChosen] = useStoredText("lessons repository", "");
  const repo = (repositories?.find(({ checkout }) => checkout === chosen) ?? repositories?.[0])?.checkout;
  useTitle("Lessons");
  return (
    <>
      <div class="heading">
        <h1>Lessons</h1>
        {repo && (
          <select aria-label="Repository" value={repo} onChange={({ currentTarget }) => setChosen(currentTarget.value)}>
            {repositories?.map(({ name, checkout }) => (
              <option key={name} value={checkout}>
                {toOneLine(name)}
              </option>
            ))}
          </select>
        )}
      </div>
      {!repositories && <Loading error={error} />}
      {repositories?.length === 0 && <p class="empty">This host has not worked on a repository yet.</p>}
      {repo && <RepositoryLessons key={repo} repo={repo} showToast={showToast} />}
    </>
  );
}

function RepositoryLessons({ repo, showToast }: Props & { repo: string }): JSX.Element {
  const { data, error, refresh } = useServer<LessonReport[]>(`lessons?repo=${encodeURIComponent(repo)}`, {
    everyMs: 30_000,
  });
  const [text, setText] = useStoredText(`lesson ${repo}`, "");
  const [paths, setPaths] = useState("");
  const [refusal, setRefusal] = useState<string>();
  async function change(command: LessonCommand, done: string): Promise<boolean> {
    try {
      showToast([done, ...(await send("lessons", command))].join(" "));
      setRefusal(undefined);
      refresh();
      return true;
    } catch (failure) {
      setRefusal(getErrorMessage(failure));
      return false;
    }
  }
  async function add(event: Event): Promise<void> {
    event.preventDefault();
    const globs = paths.split(/,(?![^{]*\})/).filter((path) => path.trim());
    if (!(await change({ repo, text, paths: globs }, "Added."))) return;
    setText("");
    setPaths("");
  }
  function forget(lesson: LessonReport): void {
    if (confirm(`${toOneLine(lesson.text)}\n\nForget this? It will not be learned again.`))
      void change({ repo, forget: lesson.id }, "Forgotten.");
  }
  return (
    <>
      <form class="card commands" onSubmit={add}>
        <label>
          A lesson of your own, in one or two sentences
          <textarea rows={2} required value={text} onInput={({ currentTarget }) => setText(currentTarget.value)} />
        </label>
        <label>
          The paths that it applies to, separated by commas (optional)
          <input
            type="text"
            placeholder="src/billing/**"
            value={paths}
            onInput={({ currentTarget }) => setPaths(currentTarget.value)}
          />
        </label>
        <div class="buttons">
          <button type="submit" class="primary">
            Add
          </button>
        </div>
      </form>
      <ErrorMessage text={refusal} />
      {(error || !data) && <Loading error={error} />}
      {data?.length === 0 && <p class="empty">There are no lessons yet. They are learned from merged PRs.</p>}
      <ShowMore items={data?.toReversed() ?? []} step={50}>
        {(shown) => shown.map((lesson) => <Lesson key={lesson.id} lesson={lesson} onForget={() => forget(lesson)} />)}
      </ShowMore>
    </>
  );
}

function Lesson({ lesson, onForget }: { lesson: LessonReport; onForget(): void }): JSX.Element {
  const { id, text, paths, source, uses } = lesson;
  return (
    <article class="card lesson" aria-label={id}>
      <div>
        <Prose text={text} />
        <span class="facts">
          <span>{toOneLine(paths.join(", ")) || "the whole repository"}</span>
          <span>given to {plural(uses, "run")}</span>
          <span>{source === "operator" ? "added by you" : <ExternalLink url={source}>source</ExternalLink>}</span>
        </span>
      </div>
      <button type="button" class="quiet" onClick={onForget}>
        Forget
      </button>
    </article>
  );
}
