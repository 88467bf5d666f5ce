// Answers a story's workflow with nothing but Temporal's own client, from any host that can reach the server:
//
//   TEMPORAL_ADDRESS=127.0.0.1:7233 node examples/signal.mjs WORKFLOW_ID resume '{"answer": "Use tabs.", "rounds": 3}'
//
// It then waits until the story has been delivered or abandoned, and prints how it ended.
import { Client, Connection } from "@temporalio/client";

const [workflowId, signal, argument] = process.argv.slice(2);
if (!signal) {
  console.error("Usage: signal.mjs WORKFLOW_ID deliver|resume|redevelop|abandon|pause|steer [JSON]");
  process.exit(2);
}

const connection = await Connection.connect({ address: process.env.TEMPORAL_ADDRESS });
try {
  const client = new Client({ connection, namespace: process.env.TEMPORAL_NAMESPACE ?? "default" });
  const story = client.workflow.getHandle(workflowId);
  await story.signal(signal, ...(argument ? [JSON.parse(argument)] : []));
  console.log(JSON.stringify(await story.result()));
} finally {
  await connection.close();
}
