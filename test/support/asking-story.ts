// A story whose coder asks the operator a question in round 2, and is approved once it has the answer.
import { coderDone, findings, lgtm, write } from "./script.js";

export const ASKING_STORY =
  "# Retry failed webhooks\n\nA webhook that fails is lost.\n\n## Acceptance criteria\n\n- A failed webhook is sent again\n";
export const QUESTION = "Should a webhook that is refused with a 4xx be sent again?";

const source = (condition) =>
  `export async function deliver(hook, send) {\n  for (let attempt = 1; attempt <= 5; attempt++) {\n    const response = await send(hook);\n    if (${condition}) return response;\n  }\n  throw new Error(\`\${hook.url} did not take the webhook\`);\n}\n`;

export function asking({ role, round }, remark = "") {
  const raised = {
    files: '["src/webhooks.js:4"]',
    rationale: `Every status is retried, so a receiver that rejects the payload gets it five times.${remark}`,
  };
  if (role === "security" && round < 3)
    return findings(round === 1 ? raised : { ...raised, finding_id: "f-001", decision_verdict: "concede" });
  if (role !== "coder") return lgtm({ evidence: "src/webhooks.js", test: "none: it needs a receiver" });
  const question = {
    finding_id: "security/f-001",
    status: "needs-decision",
    coder_response: "The story does not say which failures count.",
    decision_question: QUESTION,
    decision_options: "Retry only 5xx and timeouts; or retry everything.",
  };
  if (round === 2) return coderDone("One question.", [question]);
  return `${write({ "src/webhooks.js": source(round === 1 ? "response.ok" : "response.status < 500") })}\n${coderDone("Webhooks are tried five times.")}`;
}
