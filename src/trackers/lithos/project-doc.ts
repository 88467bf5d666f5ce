import { z } from "zod";
import type { Layer } from "../../config/rules/layer.js";
import type { Mapping } from "../../lib/mapping.js";
import { pickSettings } from "../rules/task-settings.js";
import { type Lithos, unless } from "./client.js";

const custom = z.record(z.string(), z.unknown()).default({});
const docSchema = z.object({ metadata: z.object({ extra: custom }) });
const listSchema = z.object({ items: z.array(z.object({ path: z.string(), metadata: custom })) });

/** A project's context doc: the one at the usual path, else the first that is tagged as one in its folder. */
export async function readProjectDoc(
  lithos: Lithos,
  slug: string,
): Promise<{ path: string; metadata: Mapping } | undefined> {
  const path = `projects/${slug}/${slug}-project-context.md`;
  const usual = await lithos.read("read", { path, max_length: 1 }, docSchema).catch(unless("doc_not_found"));
  if (usual) return { path, metadata: usual.metadata.extra };
  const filter = { path_prefix: `projects/${slug}/`, tags: ["project-context"], limit: 500 };
  return (await lithos.read("list", filter, listSchema)).items.sort((a, b) => (a.path < b.path ? -1 : 1))[0];
}

export async function fetchProjectLayers(lithos: Lithos, slug: string | null): Promise<Layer[]> {
  const doc = slug && (await readProjectDoc(lithos, slug));
  return doc ? [{ kind: "project", source: `${doc.path} in Lithos`, values: pickSettings(doc.metadata) }] : [];
}
