import { z } from "zod";

export const sandboxChoiceSchema = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("docker"),
    image: z.string(),
    imageId: z.string(),
    /** The image is the project's own, and the host's Node and agent CLIs are mounted into it. */
    devcontainer: z.boolean().optional(),
  }),
  z.object({ kind: z.literal("bwrap") }),
]);
export type SandboxChoice = z.infer<typeof sandboxChoiceSchema>;

export const DEFAULT_IMAGE = "ralph-sandbox:latest";

/** The default image on a host that has not built it yet. A run builds it before doing anything else. */
export const UNBUILT: SandboxChoice = { kind: "docker", image: DEFAULT_IMAGE, imageId: "" };

export function isUnbuilt(choice: SandboxChoice): boolean {
  return choice.kind === "docker" && choice.imageId === "";
}

export function describeSandbox(choice: SandboxChoice): string {
  if (choice.kind === "bwrap") return "bwrap (bubblewrap)";
  return `docker, image ${choice.image}${isUnbuilt(choice) ? ", which the first run builds" : ""}`;
}
