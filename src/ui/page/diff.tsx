import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { type PatchLine, parsePatchLines } from "../../lib/patch-lines.js";
import { clip, toOneLine } from "../../lib/text.js";
import { parseLocation } from "../../run/rules/cited-location.js";
import type { FindingHistory } from "../../run/rules/details.js";
import type { ChangedPatch } from "../api.js";
import { Finding } from "./findings.js";
import { Loading, ShowMore } from "./parts.js";
import { useServer } from "./server.js";

/** In a diff longer than this, the browser lays out a block of lines only when it scrolls into view. */
const LONG_PATCH = 50_000;
const BLOCK_LINES = 200;
const LONGEST_LINE = 2000;

interface DiffProps {
  path: string;
  head: string;
  findings: FindingHistory[];
}

export function Diff({ path, head, findings }: DiffProps): JSX.Element {
  const { data: files, error } = useServer<ChangedPatch[]>(`${path}/diff`, { version: head });
  // The run is polled about once a second, and its findings seldom change, so the diff is not rendered each time.
  const shown = useMemo(
    () =>
      files && (
        <div class={files.reduce((sum, { patch }) => sum + patch.length, 0) > LONG_PATCH ? "long" : undefined}>
          <ShowMore items={files} step={300}>
            {(some) => some.map((file) => <File key={file.path} file={file} findings={findings} />)}
          </ShowMore>
        </div>
      ),
    [files, JSON.stringify(findings)],
  );
  if (!files) return <Loading error={error} />;
  if (files.length === 0 || !shown) return <p class="empty">Nothing has been committed, or the run has been pruned.</p>;
  return shown;
}

function File({ file, findings }: { file: ChangedPatch; findings: FindingHistory[] }): JSX.Element {
  const lines = parsePatchLines(file.patch);
  const numbers = new Set(lines.map(({ after }) => after));
  /** Findings by line number. Those whose line is not in the patch are under 0. */
  const atLine = new Map<number, FindingHistory[]>();
  for (const finding of findings) {
    const location = finding.files.map(parseLocation).find(({ path }) => path === file.path);
    const line = location?.line !== undefined && numbers.has(location.line) ? location.line : 0;
    if (location) atLine.set(line, [...(atLine.get(line) ?? []), finding]);
  }
  const findingsAt = (line: number | undefined) =>
    line === undefined ? undefined : atLine.get(line)?.map((finding) => <Finding key={finding.id} finding={finding} />);
  const blocks: PatchLine[][] = [];
  for (let start = 0; start < lines.length; start += BLOCK_LINES) blocks.push(lines.slice(start, start + BLOCK_LINES));
  return (
    <details class="file" open>
      <summary>
        <code>{toOneLine(file.from ? `${file.from} → ${file.path}` : file.path)}</code>{" "}
        <span class="muted">{file.lines ? `+${file.lines.added} −${file.lines.removed}` : "binary"}</span>
      </summary>
      {findingsAt(0)}
      {blocks.map((block, index) => (
        <div key={index} class="block" style={{ containIntrinsicSize: `auto ${block.length * 20}px` }}>
          {block.flatMap(({ kind, text, before, after }) => [
            <div class={`line ${kind}`} data-number={after ?? before}>
              {escapeInvisible(clip(text, LONGEST_LINE))}
            </div>,
            ...(findingsAt(after) ?? []),
          ])}
        </div>
      ))}
      {!file.complete && (
        <p class="notice">
          {lines.length > 0 ? "The rest of this file is" : "This file is generated or large, and is"} not shown.
        </p>
      )}
    </details>
  );
}

/** Spells out control characters and direction overrides, which could make code look different from what it is. */
function escapeInvisible(text: string): string {
  return text.replace(
    /[^\P{Cc}\t]|[\u202A-\u202E\u2066-\u2069]/gu,
    (mark) => `<U+${mark.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}>`,
  );
}
