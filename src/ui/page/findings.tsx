import type { JSX } from "preact";
import { toOneLine } from "../../lib/text.js";
import type { FindingHistory } from "../../run/rules/details.js";
import { Badge, Prose, ShowMore } from "./parts.js";

export function Finding({ finding }: { finding: FindingHistory }): JSX.Element {
  const { id, severity, status, files, open, blocking, dialogue } = finding;
  return (
    <details class="finding" open={open}>
      <summary>
        <code>{id}</code>{" "}
        <Badge tone={blocking ? "bad" : open ? "warn" : "good"}>{blocking ? `${status}, blocks` : status}</Badge>{" "}
        <span class="facts">
          <span>{severity}</span>
          {files.length > 0 && <span>{toOneLine(files.join(", "))}</span>}
        </span>
      </summary>
      <ol>
        {dialogue.map(({ round, who, verb, text }) => (
          <li key={`${round} ${who}`}>
            <strong>{who}</strong> <span class="muted">{`${verb} in round ${round}`}</span>
            {text && <Prose text={text} />}
          </li>
        ))}
      </ol>
    </details>
  );
}

export function Findings({ findings }: { findings: FindingHistory[] }): JSX.Element {
  if (findings.length === 0) return <p class="empty">No reviewer or check has raised anything.</p>;
  const rank = ({ blocking, open }: FindingHistory) => Number(blocking) + Number(open);
  return (
    <ShowMore items={findings.toSorted((a, b) => rank(b) - rank(a))} step={50}>
      {(shown) => shown.map((finding) => <Finding key={finding.id} finding={finding} />)}
    </ShowMore>
  );
}
