import { defaultPayloadConverter, type PayloadConverter } from "@temporalio/workflow";

/** The default converter throws on a signal whose argument it cannot decode, and that blocks the workflow for good. */
export const payloadConverter: PayloadConverter = {
  toPayload: (...args) => defaultPayloadConverter.toPayload(...args),
  fromPayload<T>(...args: Parameters<PayloadConverter["fromPayload"]>): T {
    try {
      return defaultPayloadConverter.fromPayload(...args) as T;
    } catch {
      // No signal takes a list, so it is ignored as malformed.
      return ["undecodable"] as T;
    }
  },
};
