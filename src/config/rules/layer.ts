import { z } from "zod";
import { LAYER_KINDS } from "./table.js";

/** The settings from one source, as they were written there. */
export const layerSchema = z.object({
  kind: z.enum(LAYER_KINDS),
  /** Where the values were read, as a message would name it. */
  source: z.string(),
  values: z.record(z.string(), z.unknown()),
});
export type Layer = z.infer<typeof layerSchema>;

/** Returns the path at which the host config file was looked for. */
export function findHostFile(layers: readonly Layer[]): string | null {
  return layers.find(({ kind }) => kind === "host")?.source ?? null;
}
