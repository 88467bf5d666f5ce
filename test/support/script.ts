// Shell commands for a scripted agent to run, and the handoffs that they write.

export const quoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

export function write(files) {
  return Object.entries(files)
    .map(([path, text]) => `mkdir -p "$(dirname ${quoted(path)})" && printf %s ${quoted(text)} > ${quoted(path)}`)
    .join("\n");
}

export const handoff = (text) => `printf %s ${quoted(text)} > "$STORY_HANDOFF"`;

const entries = (list) =>
  list
    .map(
      (entry) =>
        `- ${Object.entries(entry)
          .map(([key, value]) => `${key}: ${value}`)
          .join("\n  ")}`,
    )
    .join("\n");

export function coderDone(summary = "Implemented.", responses = []) {
  return handoff(
    `## Status: LGTM\n## Summary\n${summary}\n${responses.length > 0 ? `## Findings\n${entries(responses)}\n` : ""}`,
  );
}

export function criteriaMap({ count = 1, evidence = "README.md", test = "none: checked by reading" } = {}) {
  const met = Array.from({ length: count }, (_, index) => ({ id: `AC-${index + 1}`, evidence, test, verdict: "met" }));
  return `## Criteria map\n${entries(met)}\n`;
}

export function lgtm({ summary = "Nothing to change.", ...map } = {}) {
  return handoff(`## Status: LGTM\n## Summary\n${summary}\n${criteriaMap(map)}`);
}

export function findings(...list) {
  const filled = list.map((finding) => ({
    finding_id: "",
    severity: "major",
    status: "open",
    files: '["README.md:1"]',
    rationale: "It is wrong.",
    ...finding,
  }));
  return handoff(
    `## Status: FINDINGS\n## Summary\nSee the findings.\n## Findings\n${entries(filled)}\n${criteriaMap()}`,
  );
}

/** The coder adds a file and every reviewer passes it. `coder` and `reviewer` run first. */
export function approving({ coder = write({ "greeting.txt": "hello\n" }), reviewer = "true", ...map } = {}) {
  return ({ role }) => (role === "coder" ? `${coder}\n${coderDone()}` : `${reviewer}\n${lgtm(map)}`);
}
