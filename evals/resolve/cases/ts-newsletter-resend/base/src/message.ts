export interface Issue {
  id: string;
  subject: string;
  body: string;
}

export interface Message {
  to: string;
  subject: string;
  text: string;
}

/** Throws when the message could not be handed over. */
export type Transport = (message: Message) => void;

export function compose(issue: Issue, to: string): Message {
  return { to, subject: issue.subject, text: `${issue.body}\n\nReply STOP to unsubscribe.` };
}
