import { join } from "node:path";
import { XMLBuilder } from "fast-xml-parser";
import { getUserHome } from "../host/home.js";
import { getText, listAt, parseManifestText } from "../lib/manifests.js";
import { INSIDE } from "../lib/sandbox-paths.js";
import { PROXY_PORT } from "../sandbox/sandbox.js";
import { buildBasicAuth, parseRegistry, readSettings, type SourceReader, withoutLogins } from "./registry.js";

const PROTOCOLS = ["http", "https"];
const TRUST = [`javax.net.ssl.trustStore=${INSIDE.javaTrustStore}`, "javax.net.ssl.trustStoreType=JKS"];

/**
 * Reads the mirrors and logins in the user's Maven settings. The JVM ignores `HTTPS_PROXY` and `SSL_CERT_FILE`, so the
 * proxy and the trust store go into Maven's and Gradle's own files. The JVMs that run the tests do not read those.
 */
export const readMavenSources: SourceReader = async (env) => {
  const { settings } = parseManifestText(await readSettings(join(getUserHome(env), ".m2/settings.xml")), "xml");
  const field = (entry: unknown, name: string) =>
    getText(entry, name)?.replace(/\$\{env\.(\w+)\}/g, (_, variable: string) => env[variable] ?? "") ?? "";
  const mirrors = listAt(settings, "mirrors", "mirror");
  const repositories = listAt(settings, "profiles", "profile").flatMap((each) =>
    listAt(each, "repositories", "repository"),
  );
  const registries = [...mirrors, ...repositories].flatMap((entry) => {
    const server = listAt(settings, "servers", "server").find((each) => field(each, "id") === field(entry, "id"));
    const login = field(server, "password") && buildBasicAuth(field(server, "username"), field(server, "password"));
    return parseRegistry(field(entry, "url")).map(({ url, authorization }) => ({
      url,
      authorization: login || authorization,
    }));
  });
  const address = (entry: unknown) => ({ id: field(entry, "id"), url: withoutLogins(field(entry, "url")) });
  const sandboxSettings = {
    proxies: {
      proxy: PROTOCOLS.map((protocol) => ({ id: protocol, protocol, host: "127.0.0.1", port: PROXY_PORT })),
    },
    mirrors: { mirror: mirrors.map((mirror) => ({ ...address(mirror), mirrorOf: field(mirror, "mirrorOf") })) },
    profiles: { profile: { id: "host", repositories: { repository: repositories.map(address) } } },
    activeProfiles: { activeProfile: "host" },
  };
  const proxy = PROTOCOLS.flatMap((protocol) => [
    `${protocol}.proxyHost=127.0.0.1`,
    `${protocol}.proxyPort=${PROXY_PORT}`,
  ]);
  return {
    registries,
    homeFiles: {
      ".m2/settings.xml": new XMLBuilder({ format: true }).build({ settings: sandboxSettings }),
      ".mavenrc": `MAVEN_OPTS="$MAVEN_OPTS ${TRUST.map((property) => `-D${property}`).join(" ")}"\n`,
      ".gradle/gradle.properties": [...proxy, ...TRUST].map((property) => `systemProp.${property}\n`).join(""),
    },
  };
};
