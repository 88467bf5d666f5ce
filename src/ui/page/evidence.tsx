import type { JSX } from "preact";
import { printable } from "../../lib/text.js";
import type { Evidence } from "../../run/rules/evidence.js";
import { EVIDENCE_COLUMNS, listEvidenceLines, toEvidenceRow } from "../../run/rules/evidence-text.js";

export function EvidenceTable({ evidence }: { evidence: Evidence }): JSX.Element {
  return (
    <section class="evidence" aria-label="Evidence">
      <div class="wide">
        <table>
          <thead>
            <tr>
              {EVIDENCE_COLUMNS.map((column) => (
                <th key={column} scope="col">
                  {column}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {evidence.criteria.map((criterion) => (
              <tr key={criterion.id}>
                {toEvidenceRow(criterion).map((cell, index) => (
                  <td key={EVIDENCE_COLUMNS[index]}>{printable(cell)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {listEvidenceLines(evidence).map(({ label, text, details }) => (
        <div key={label + text}>
          <p>
            <strong>{label}:</strong> {printable(text)}
          </p>
          {details.length > 0 && (
            <pre>{printable(details.map(({ remark, code }) => (remark ? `${remark}: ${code}` : code)).join("\n"))}</pre>
          )}
        </div>
      ))}
    </section>
  );
}
