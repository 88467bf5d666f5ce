import { Sha256 } from "@smithy/core/checksum";
import { SignatureV4 } from "@smithy/signature-v4";
import { z } from "zod";
import type { Environment } from "../../lib/environment.js";
import { InputError } from "../../lib/errors.js";
import { isMapping, tryParseJson } from "../../lib/mapping.js";
import { askCloudLibrary, runShellCommand } from "./command.js";
import type { Credential, Signing } from "./signing.js";

const credentialsSchema = z.object({
  AccessKeyId: z.string(),
  SecretAccessKey: z.string(),
  SessionToken: z.string().nullish(),
  Expiration: z.coerce.date().nullish(),
});

/** Keys that state no expiry are read again after this long, since a tool may have replaced them in their file. */
const REREAD_MS = 15 * 60_000;

/** Finds AWS credentials as the AWS CLI does, and signs requests to Bedrock with them. */
export async function fetchAwsCredential(
  { region, exportCommand }: Extract<Signing, { kind: "aws" }>,
  env: Environment,
): Promise<Credential> {
  const printed = tryParseJson(
    exportCommand
      ? await runShellCommand("awsCredentialExport", exportCommand, env)
      : await askCloudLibrary("aws", { ...env, AWS_REGION: region }),
  );
  const found = credentialsSchema.safeParse((isMapping(printed) && printed.Credentials) || printed).data;
  if (!found) throw new InputError("awsCredentialExport must print JSON with an AccessKeyId and a SecretAccessKey.");
  const credentials = {
    accessKeyId: found.AccessKeyId,
    secretAccessKey: found.SecretAccessKey,
    ...(found.SessionToken && { sessionToken: found.SessionToken }),
  };
  const signer = new SignatureV4({ service: "bedrock", region, credentials, sha256: Sha256 });
  return {
    expiresAt: found.Expiration?.getTime() ?? Date.now() + REREAD_MS,
    secrets: Object.values(credentials),
    async sign({ method, url, body }) {
      const { headers } = await signer.sign({
        method,
        protocol: url.protocol,
        hostname: url.hostname,
        path: url.pathname,
        query: Object.fromEntries(url.searchParams),
        headers: { host: url.host },
        body,
      });
      return headers;
    },
  };
}
