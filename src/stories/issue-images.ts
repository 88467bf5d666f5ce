import type { IssueImage } from "../forges/forge.js";
import { reachForge } from "../forges/remote.js";
import { detectImageFormat, IMAGE_LIMITS } from "../forges/rules/issue-images.js";
import { Checkout } from "../git/checkout.js";
import { getErrorMessage } from "../lib/errors.js";
import { clip } from "../lib/text.js";
import type { RunContext } from "../run/context.js";
import { saveImage } from "../run/store/images.js";
import type { TrackerRef } from "../trackers/rules/ref.js";
import { findIssue } from "../trackers/rules/ref.js";

const megabytes = (bytes: number) => `${bytes / 1024 ** 2} MB`;

/** Keeps the pictures of a story's issue with its run, for the agents to see. Gives a notice for each that is left out. */
export async function saveIssueImages(context: RunContext, tracker: TrackerRef | null): Promise<string[]> {
  const { host, dir, env, plan } = context;
  const issue = findIssue(tracker);
  if (!issue) return [];
  const { forge } = await reachForge(new Checkout(plan.repo, env), env, { http: host.forgeHttp, url: issue.url });
  const found = await forge.issueImages(issue.number);
  // A label vouches for the text as it was, and a stranger can attach more afterwards.
  const isVouchedFor = tracker?.kind === "issue" && tracker.vouched !== undefined;
  const takesAll =
    !isVouchedFor ||
    found.every(({ isInText }) => isInText) ||
    (await forge.canWrite((await forge.issue(issue.number))?.author ?? ""));
  const images = found.filter(({ isInText }) => isInText || takesAll);

  const notices: string[] = [];
  let room = IMAGE_LIMITS.bytesInAll;
  for (const [index, image] of images.slice(0, IMAGE_LIMITS.count).entries()) {
    try {
      const bytes = await download(image, room);
      const format = detectImageFormat(bytes);
      if (!format) throw new Error("it is not a PNG, JPEG, GIF or WebP file");
      await saveImage(dir, index + 1, format, bytes);
      room -= bytes.length;
    } catch (error) {
      // The query of a signed address is a credential.
      const address = clip(image.url.origin + image.url.pathname, 200);
      notices.push(`The agents do not see picture ${index + 1} of the issue, ${address}: ${getErrorMessage(error)}.`);
    }
  }
  if (images.length > IMAGE_LIMITS.count)
    notices.push(
      `The issue has ${images.length} pictures, and the agents see no more than the first ${IMAGE_LIMITS.count}.`,
    );
  return notices;
}

async function download({ open }: IssueImage, room: number): Promise<Buffer> {
  if (!open) throw new Error("it is not an attachment on the forge");
  const response = await open();
  if (!response.ok || !response.body) throw new Error(`the forge answered HTTP ${response.status}`);
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of response.body) {
    length += chunk.length;
    if (length > Math.min(room, IMAGE_LIMITS.bytesEach))
      throw new Error(
        `the limit is ${megabytes(IMAGE_LIMITS.bytesEach)} each and ${megabytes(IMAGE_LIMITS.bytesInAll)} in all`,
      );
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
