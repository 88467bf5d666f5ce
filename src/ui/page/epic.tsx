import type { JSX } from "preact";
import { measureDepths } from "../../epics/rules/layout.js";
import { formatUsd, toOneLine } from "../../lib/text.js";
import type { EpicReport, EpicStoryReport } from "../api.js";
import { Badge, ErrorMessage, ExternalLink, Loading, Prose, type Tone, useTitle } from "./parts.js";
import { toRunPath, useServer } from "./server.js";

const TONES: Record<EpicStoryReport["state"] | EpicReport["state"], Tone> = {
  waiting: "plain",
  held: "plain",
  paused: "plain",
  cancelled: "plain",
  starting: "live",
  working: "live",
  checking: "live",
  stopped: "warn",
  outdated: "warn",
  refused: "bad",
  delivered: "good",
};

/** A story's box, and the distance from one box to the next, in pixels. */
const BOX = { width: 220, height: 92 };
const STEP = { x: 240, y: 132 };

function EpicFacts({ epic }: { epic: EpicReport }): JSX.Element {
  const { stories, cost_usd, max_cost_usd } = epic;
  return (
    <span class="facts">
      <span>{epic.repo.split("/").at(-1)}</span>
      <span>
        {stories.filter(({ state }) => state === "delivered").length} of {stories.length} delivered
      </span>
      <span>
        {formatUsd(cost_usd)}
        {max_cost_usd !== null && ` of ${formatUsd(max_cost_usd)}`}
      </span>
    </span>
  );
}

/** The inbox's list of epics. */
export function Epics(): JSX.Element | null {
  const { data: epics } = useServer<EpicReport[]>("epics", { everyMs: 5000 });
  if (!epics?.length) return null;
  return (
    <section aria-label="Epics">
      <h2 class="section">
        Epics <span class="count">{epics.length}</span>
      </h2>
      <ul class="rows">
        {epics.map((epic) => (
          <li key={epic.epic_id}>
            <div>
              <a href={`#epics/${epic.epic_id}`}>{toOneLine(epic.title)}</a>
              <EpicFacts epic={epic} />
            </div>
            <Badge tone={TONES[epic.state]}>{epic.state}</Badge>
          </li>
        ))}
      </ul>
    </section>
  );
}

export function Epic({ id }: { id: string }): JSX.Element {
  const { data: epic, error } = useServer<EpicReport>(`epics/${id}`, { everyMs: 2000 });
  useTitle(epic ? toOneLine(epic.title) : "story-develop");
  if (!epic) return <Loading error={error} />;
  const needy = epic.stories.filter(({ state }) => TONES[state] === "warn" || TONES[state] === "bad");
  return (
    <>
      <div class="heading">
        <h1>{toOneLine(epic.title)}</h1>
        <Badge tone={TONES[epic.state]}>{epic.state}</Badge>
      </div>
      <p class="about">
        <EpicFacts epic={epic} />
        <code>{epic.epic_id}</code>
      </p>
      <ErrorMessage text={error} />
      {epic.gate?.message && (
        <p class={epic.state === "delivered" ? "muted" : "notice"}>{toOneLine(epic.gate.message)}</p>
      )}
      <Graph stories={epic.stories} />
      {needy.map((story) => (
        <article key={story.file} class="card">
          <h2>
            <StoryLink story={story} />
          </h2>
          <Prose text={story.detail} />
        </article>
      ))}
    </>
  );
}

/** Each story is in the row below the deepest that it depends on. */
function Graph({ stories }: { stories: EpicStoryReport[] }): JSX.Element {
  const depths = measureDepths(stories);
  const rows: string[][] = [];
  for (const [file, depth] of depths) rows[depth] = [...(rows[depth] ?? []), file];
  const columns = Math.max(...rows.map((row) => row.length));
  function place(file: string): { x: number; y: number } {
    const depth = depths.get(file) ?? 0;
    const row = rows[depth] ?? [];
    return { x: (row.indexOf(file) + (columns - row.length) / 2) * STEP.x, y: depth * STEP.y };
  }
  function drawEdge(parent: string, child: string): string {
    const [from, to] = [place(parent), place(child)];
    const [x1, y1, x2, y2] = [from.x + BOX.width / 2, from.y + BOX.height, to.x + BOX.width / 2, to.y];
    return `M ${x1} ${y1} C ${x1} ${y1 + 24}, ${x2} ${y2 - 24}, ${x2} ${y2}`;
  }
  return (
    <div class="graph">
      <svg
        width={(columns - 1) * STEP.x + BOX.width}
        height={(rows.length - 1) * STEP.y + BOX.height}
        aria-label="The stories and their dependencies"
      >
        {stories.flatMap(({ file, depends_on }) =>
          depends_on.map((parent) => <path key={`${parent} ${file}`} d={drawEdge(parent, file)} />),
        )}
        {stories.map((story) => (
          <foreignObject key={story.file} {...place(story.file)} {...BOX}>
            <StoryBox story={story} />
          </foreignObject>
        ))}
      </svg>
    </div>
  );
}

function StoryBox({ story }: { story: EpicStoryReport }): JSX.Element {
  const { state, detail, depends_on, pr_url } = story;
  const after = depends_on.length > 0 ? `, after ${depends_on.join(", ")}` : "";
  return (
    <article class="story" title={toOneLine(`${story.file}${after}. ${detail}`)}>
      <StoryLink story={story} />
      <Badge tone={TONES[state]}>{state === "delivered" && detail ? detail : state}</Badge>
      <span class="facts">
        <span>{formatUsd(story.cost_usd)}</span>
        <ExternalLink url={pr_url}>PR #{pr_url?.split("/").at(-1)}</ExternalLink>
      </span>
    </article>
  );
}

function StoryLink({ story: { task_id, run_id, title } }: { story: EpicStoryReport }): JSX.Element {
  return run_id ? (
    <a href={`#${toRunPath({ task_id, run_id })}`}>{toOneLine(title)}</a>
  ) : (
    <span>{toOneLine(title)}</span>
  );
}
