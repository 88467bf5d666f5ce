import { type Environment, isSwitchedOn, pickNamedVariables } from "../../lib/environment.js";
import { InputError } from "../../lib/errors.js";
import type { ModelAccess } from "../login.js";
import { type ClaudeSettings, pickModelVariables } from "./settings.js";

const AWS_VARIABLE = /^AWS_\w+$/;
const GOOGLE_VARIABLE =
  /^(?:GOOGLE_(?:APPLICATION_CREDENTIALS|CLOUD_\w+|EXTERNAL_ACCOUNT_\w+)|GCLOUD_PROJECT|CLOUDSDK_\w+|CLOUD_ML_REGION|VERTEX_REGION_\w+|GCE_METADATA_\w+|METADATA_SERVER_DETECTION)$/;

/** The variable from which claude takes a bearer token when it leaves a cloud's signing to a gateway. */
const STAND_IN_VARIABLE = "ANTHROPIC_AUTH_TOKEN";

/** Whether the cloud in use reads this variable, or a command in the settings names it. */
export function isCredentialVariable(name: string, settings: ClaudeSettings): boolean {
  const { env, apiKeyHelper, awsAuthRefresh, awsCredentialExport, gcpAuthRefresh } = settings;
  const named = [apiKeyHelper, awsAuthRefresh, awsCredentialExport, gcpAuthRefresh].join(" ").match(/(?<=\$\{?)\w+/g);
  return (
    Boolean(named?.includes(name)) ||
    (isSwitchedOn(env.CLAUDE_CODE_USE_BEDROCK) && AWS_VARIABLE.test(name)) ||
    (isSwitchedOn(env.CLAUDE_CODE_USE_VERTEX) && GOOGLE_VARIABLE.test(name))
  );
}

/** Returns undefined unless claude is set up for Amazon Bedrock or Google Vertex. */
export function readCloudAccess(settings: ClaudeSettings): ModelAccess | undefined {
  const isBedrock = isSwitchedOn(settings.env.CLAUDE_CODE_USE_BEDROCK);
  const isVertex = isSwitchedOn(settings.env.CLAUDE_CODE_USE_VERTEX);
  if (isBedrock && isVertex)
    throw new InputError("Both CLAUDE_CODE_USE_BEDROCK and CLAUDE_CODE_USE_VERTEX are set. Unset one of them.");
  if (isBedrock) return readBedrockAccess(settings);
  return isVertex ? readVertexAccess(settings) : undefined;
}

function readBedrockAccess({ env, added, awsAuthRefresh, awsCredentialExport }: ClaudeSettings): ModelAccess {
  const region = requireName(env.AWS_REGION || env.AWS_DEFAULT_REGION, "AWS_REGION", "Amazon Bedrock");
  const host = `bedrock-runtime${isSwitchedOn(env.AWS_USE_FIPS_ENDPOINT) ? "-fips" : ""}.${region}.amazonaws.com`;
  const access = {
    api: "bedrock" as const,
    baseUrl: env.ANTHROPIC_BEDROCK_BASE_URL || env.AWS_ENDPOINT_URL_BEDROCK_RUNTIME || `https://${host}`,
    variable: STAND_IN_VARIABLE,
    cliVariables: {
      ...pickModelVariables(env),
      ...pickNamedVariables(env, ["ANTHROPIC_BEDROCK_(?:REGION_PREFIX|SERVICE_TIER)"]),
      AWS_REGION: region,
    },
  };
  if (env.AWS_BEARER_TOKEN_BEDROCK) return { ...access, ...sendBearerToken(env.AWS_BEARER_TOKEN_BEDROCK) };
  if (isSwitchedOn(env.CLAUDE_CODE_SKIP_BEDROCK_AUTH))
    return { ...access, ...sendBearerToken(env.ANTHROPIC_AUTH_TOKEN) };
  return {
    ...access,
    headers: {},
    secrets: [],
    signing: {
      kind: "aws",
      region,
      exportCommand: awsCredentialExport ?? undefined,
      refreshCommand: awsAuthRefresh ?? undefined,
      env: added,
    },
  };
}

function readVertexAccess({ env, added, gcpAuthRefresh }: ClaudeSettings): ModelAccess {
  const given = env.ANTHROPIC_VERTEX_PROJECT_ID || env.GOOGLE_CLOUD_PROJECT || env.GCLOUD_PROJECT;
  const project = requireName(given, "ANTHROPIC_VERTEX_PROJECT_ID", "Google Vertex");
  const region = requireName(env.CLOUD_ML_REGION, "CLOUD_ML_REGION", "Google Vertex");
  const modelRegions = pickNamedVariables(env, ["VERTEX_REGION_\\w+"]);
  const regions = [
    region,
    ...Object.entries(modelRegions).map(([name, each]) => requireName(each, name, "Google Vertex")),
  ];
  const access = {
    api: "vertex" as const,
    baseUrl: getVertexUrl(region, env),
    servers: Object.fromEntries(
      regions.map((each) => [`/projects/${project}/locations/${each}/`, getVertexUrl(each, env)]),
    ),
    variable: STAND_IN_VARIABLE,
    cliVariables: {
      ...pickModelVariables(env),
      ...modelRegions,
      ANTHROPIC_VERTEX_PROJECT_ID: project,
      CLOUD_ML_REGION: region,
    },
  };
  if (isSwitchedOn(env.CLAUDE_CODE_SKIP_VERTEX_AUTH))
    return { ...access, ...sendBearerToken(env.ANTHROPIC_AUTH_TOKEN) };
  const signing = { kind: "google" as const, refreshCommand: gcpAuthRefresh ?? undefined, env: added };
  return { ...access, headers: {}, secrets: [], signing };
}

function getVertexUrl(region: string, env: Environment): string {
  if (env.ANTHROPIC_VERTEX_BASE_URL) return env.ANTHROPIC_VERTEX_BASE_URL;
  if (region === "global") return "https://aiplatform.googleapis.com/v1";
  const isMultiRegion = region === "us" || region === "eu";
  return isMultiRegion
    ? `https://aiplatform.${region}.rep.googleapis.com/v1`
    : `https://${region}-aiplatform.googleapis.com/v1`;
}

/** A gateway that does the cloud's signing may need no token of its own. */
function sendBearerToken(given: string | undefined): Pick<ModelAccess, "headers" | "secrets"> {
  const token = given?.trim();
  return token ? { headers: { authorization: `Bearer ${token}` }, secrets: [token] } : { headers: {}, secrets: [] };
}

/** A region is never guessed, since it decides where the code is sent. */
function requireName(given: string | undefined, variable: string, cloud: string): string {
  const name = given?.trim();
  if (!name) throw new InputError(`claude is set up for ${cloud}, and ${variable} is not set. Set it.`);
  if (!/^[\w.:-]+$/.test(name))
    throw new InputError(`${variable} is "${name}", which is not a name that ${cloud} has.`);
  return name;
}
