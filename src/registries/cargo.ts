import { join } from "node:path";
import { parse, stringify } from "smol-toml";
import { z } from "zod";
import { getUserHome } from "../host/home.js";
import { PLACEHOLDER_TOKEN, parseRegistry, readParsed, type SourceReader, withoutLogins } from "./registry.js";

const optional = z.string().optional();
const configSchema = z.object({
  source: z.record(z.string(), z.object({ registry: optional, "replace-with": optional })).default({}),
  registries: z.record(z.string(), z.object({ index: optional, token: optional })).default({}),
});

/** Reads the source replacements and the alternative registries in CARGO_HOME and in Cargo's variables. */
export const readCargoSources: SourceReader = async (env) => {
  const problems: string[] = [];
  function read(name: string): Promise<z.infer<typeof configSchema>> {
    const path = join(env.CARGO_HOME || join(getUserHome(env), ".cargo"), name);
    return readParsed([`${path}.toml`, path], parse, configSchema, problems);
  }
  const [config, credentials] = await Promise.all([read("config"), read("credentials")]);
  const inEnv = Object.keys(env).flatMap(
    (name) => /^CARGO_REGISTRIES_(\w+)_INDEX$/.exec(name)?.[1]?.toLowerCase().replaceAll("_", "-") ?? [],
  );
  const named = [...new Set([...Object.keys(config.registries), ...inEnv])].flatMap((name) => {
    const variable = `CARGO_REGISTRIES_${name.toUpperCase().replaceAll("-", "_")}`;
    const index = env[`${variable}_INDEX`] || config.registries[name]?.index;
    const token = env[`${variable}_TOKEN`] || credentials.registries[name]?.token || config.registries[name]?.token;
    return index ? { name, index, token } : [];
  });
  const at = (index: string) => parseRegistry(index.replace(/^sparse\+/, ""));
  const replaced = Object.values(config.source).flatMap(({ registry }) => registry ?? []);
  const sandboxConfig = {
    registry: { "global-credential-providers": ["cargo:token"] },
    registries: Object.fromEntries(
      named.map(({ name, index, token }) => [name, { index, ...(token && { token: PLACEHOLDER_TOKEN }) }]),
    ),
    source: config.source,
  };
  return {
    registries: [
      ...replaced.flatMap(at),
      // The token has to cover the crates too, which are served next to `index/`.
      ...named.flatMap(({ index, token }) =>
        at(index).map(({ url, authorization }) => ({
          url: url.replace(/(?<=\/)index\/$/, ""),
          authorization: token ?? authorization,
        })),
      ),
    ],
    ...(replaced.length + named.length > 0 && {
      homeFiles: { ".cargo/config.toml": withoutLogins(stringify(sandboxConfig)) },
    }),
    problems,
  };
};
