import { MARKER } from "../../forges/rules/discussion.js";
import { normaliseLines } from "../../lib/text.js";
import { parseTrackerText, type Story, withCriteria } from "../../run/rules/story.js";

/** The text in the code fence under one of the headings that `buildPrBody` writes. */
function readSection(body: string, heading: string): string | undefined {
  return new RegExp(`^## ${heading}\\n\\n(\`{3,})text\\n([\\s\\S]*?)\\n\\1$`, "m").exec(body)?.[2];
}

/** Turns a PR's text into a story. Anyone may have written it, so frontmatter is not read and it sets no settings. */
export function parsePrStory(title: string, body: string): Story {
  const text = normaliseLines(body);
  const ours = text.includes(MARKER) ? text.slice(text.indexOf(MARKER)) : "";
  const description = readSection(ours, "Story");
  const criteria = readSection(ours, "Acceptance criteria");
  const story = parseTrackerText(title, description ?? text, "The PR's text");
  // In a body that we wrote, the evidence is indented under each criterion, and is left out here.
  const listed = criteria?.match(/(?<=^AC-\d+: ).*/gm);
  return listed ? withCriteria(story, listed.map((line) => `- ${line}`).join("\n")) : story;
}
