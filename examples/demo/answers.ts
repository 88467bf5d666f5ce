// What the scripted model answers in the demo. In round 1 the coder's change fails its own test and misses a criterion;
// in round 2 it fixes both. The commands really run, in the real agent CLIs, in the sandbox.
import { coderDone, findings, handoff, quoted, write } from "../../test/support/script.js";

const slugify = (...steps) =>
  `export function slugify(title) {\n  return title\n${steps.map((step) => `    ${step}`).join("\n")};\n}\n`;
const addTest = (name, title, slug) =>
  `printf %s ${quoted(`\ntest("${name}", () => {\n  assert.equal(slugify("${title}"), "${slug}");\n});\n`)} >> test/slugify.test.js`;

const DASHES = [".toLowerCase()", '.replace(/[^a-z0-9]+/g, "-")'];

const firstDraft = [
  write({ "src/slugify.js": slugify(...DASHES) }),
  addTest("turns punctuation into one dash", "Ready, set... go!", "ready-set-go"),
  coderDone("Runs of anything but letters and digits become one dash."),
];

const FINAL_ACCOUNT = `Trimmed the dashes at either end, and stripped accents first.
## Commit
Strip accents, and trim dashes from slugs
## Description
Titles with punctuation or accents gave broken links. \`slugify\` now strips accents, and turns any other run of characters into one dash.
## Caveats
Letters with no Latin base, such as ß, become dashes.`;

const fix = [
  write({
    "src/slugify.js": slugify('.normalize("NFD")', '.replace(/\\p{M}/gu, "")', ...DASHES, '.replace(/^-|-$/g, "")'),
  }),
  addTest("drops accents", "Café crème", "cafe-creme"),
  coderDone(FINAL_ACCOUNT, [
    {
      finding_id: "correctness/f-001",
      status: "fixed",
      coder_response: "Accents are now removed before punctuation is.",
    },
  ]),
];

const passing = (summary) =>
  handoff(`## Status: LGTM
## Summary
${summary}
## Criteria map
- id: AC-1
  evidence: src/slugify.js:slugify
  test: test/slugify.test.js::turns punctuation into one dash
  verdict: met
- id: AC-2
  evidence: src/slugify.js:slugify
  test: test/slugify.test.js::drops accents
  verdict: met
`);

const ANSWERS = {
  coder: [firstDraft.join("\n"), fix.join("\n")],
  correctness: [
    findings({
      files: '["src/slugify.js:4"]',
      rationale: 'AC-2 is not met: "Café" gives "caf-", because an accented letter counts as punctuation.',
    }),
    passing("Accents are stripped first, and both criteria have a test."),
  ],
  security: [
    findings({
      severity: "minor",
      files: '["src/slugify.js:4"]',
      rationale: "A slug can start with a dash, which a command line would read as an option.",
    }),
    passing("A slug holds only a-z, digits and inner dashes."),
  ],
};

export const demoAnswers = ({ role, round }) => ANSWERS[role][round - 1];
