/** The flags that name a tracker's server. Each overrides a variable, which overrides the host config file. */
export const SERVER_FLAGS = [
  { option: "lithosUrl", flag: "--lithos-url", variable: "LITHOS_URL", server: "the Lithos server" },
] as const;

export type ServerOptions = Partial<Record<(typeof SERVER_FLAGS)[number]["option"], string | undefined>>;

export function pickServerOptions(options: ServerOptions): ServerOptions {
  return Object.fromEntries(SERVER_FLAGS.map(({ option }) => [option, options[option]]));
}

/** The variables that give another process the same servers as these options. */
export function toServerVariables(options: ServerOptions): Record<string, string> {
  return Object.fromEntries(
    SERVER_FLAGS.flatMap(({ option, variable }) => (options[option] ? [[variable, options[option]]] : [])),
  );
}
