import { dirname, join } from "node:path";
import { parse, stringify } from "smol-toml";
import { z } from "zod";
import { getUserHome, getXdgFolder } from "../host/home.js";
import { withNetrc } from "./netrc.js";
import { parseRegistry, readParsed, readSettings, type SourceReader, withoutLogins } from "./registry.js";

const PIP_KEYS = ["index-url", "extra-index-url", "trusted-host"];
const UV_VARIABLES = ["UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"];

const uvSchema = z
  .object({
    index: z.array(
      z.object({ url: z.string(), name: z.string(), default: z.boolean(), explicit: z.boolean() }).partial(),
    ),
    "index-url": z.string(),
    "extra-index-url": z.array(z.string()),
  })
  .partial();

/** Reads the indexes in pip's and uv's config files and variables. */
export const readPythonSources: SourceReader = async (env) => {
  const configHome = dirname(getXdgFolder("CONFIG", env));
  const files = [
    "/etc/pip.conf",
    join(getUserHome(env), ".pip/pip.conf"),
    join(getUserHome(env), "Library/Application Support/pip/pip.conf"),
    join(configHome, "pip/pip.conf"),
    ...(env.PIP_CONFIG_FILE ? [env.PIP_CONFIG_FILE] : []),
  ];
  // A value may continue on indented lines.
  const text = (await Promise.all(files.map(readSettings))).join("\n").replace(/\n[ \t]+(?![\w-]+[ \t]*=)/g, " ");
  const inFiles = (key: string) =>
    [...text.matchAll(new RegExp(`^[ \\t]*${key.replaceAll("-", "[-_]")}[ \\t]*[=:](.*)`, "gim"))].at(-1)?.[1]?.trim();
  const values = [
    ...PIP_KEYS.map((key) => {
      const name = `PIP_${key.toUpperCase().replaceAll("-", "_")}`;
      return [name, env[name] || inFiles(key)];
    }),
    ...UV_VARIABLES.map((name) => [name, env[name]]),
  ].filter((entry): entry is [string, string] => Boolean(entry[1]));
  const problems: string[] = [];
  const uvFiles = env.UV_CONFIG_FILE ? [env.UV_CONFIG_FILE] : [join(configHome, "uv/uv.toml"), "/etc/uv/uv.toml"];
  const uv = await readParsed(uvFiles, parse, uvSchema, problems);
  const uvIndexes = [uv.index?.map(({ url }) => url ?? ""), uv["index-url"], uv["extra-index-url"]].flatMap(
    (each) => each ?? [],
  );
  const indexes = [...values.flatMap(([, value]) => value.split(/\s+/)), ...uvIndexes]
    .flatMap((address) => parseRegistry(address.replace(/^[\w-]+=/, "")))
    // The login has to cover the files too, which are served next to `simple/`.
    .map((index) => ({ ...index, url: index.url.replace(/(?<=\/)\+?simple\/$/, "") }));
  return {
    registries: await withNetrc(indexes, env),
    env: Object.fromEntries(values.map(([name, value]) => [name, withoutLogins(value)])),
    ...(uvIndexes.length > 0 && { homeFiles: { ".config/uv/uv.toml": withoutLogins(stringify(uv)) } }),
    caFiles: [inFiles("cert") ?? []].flat(),
    problems,
  };
};
