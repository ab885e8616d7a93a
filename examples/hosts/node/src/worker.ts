// Sends batches. The token stays here, outside the component.

import { workerData } from "node:worker_threads";
import type { FailureKind, Request } from "#component/interfaces/fortitape-tools-host.js";
import type { Answer, Setup } from "./fortigate.js";

const CONCURRENT_REQUESTS = 8;
const { target, token, port, isDone } = workerData as Setup;
let isAccepted: boolean | undefined;

const failure = (kind: FailureKind, message: string): Answer => ({ tag: "err", val: { kind, message } });
const rejected = failure("auth", `${target.url} rejected the token.`);

async function answer({ method, path, query }: Request): Promise<Answer> {
  if (method !== "GET") return failure("refused", "This host only reads.");
  if (isAccepted === false) return rejected;
  try {
    const reply = await fetch(`${target.url}${path}?${new URLSearchParams(query).toString()}`, {
      headers: { authorization: `Bearer ${token}` },
      redirect: "manual",
      signal: AbortSignal.timeout(target.timeoutSeconds * 1000),
    });
    isAccepted = reply.status !== 401;
    const body = { tag: "text", val: await reply.text() } as const;
    return isAccepted ? { tag: "ok", val: { status: reply.status, headers: [...reply.headers], body } } : rejected;
  } catch (error) {
    // Only the cause is shown: the error itself may quote a header.
    const { name, cause } = error as Error;
    const reason = cause instanceof Error ? cause.message : name;
    return failure(name === "TimeoutError" ? "timed-out" : "unreachable", `${target.url}: ${reason}`);
  }
}

async function send(batch: Request[]): Promise<void> {
  const answers: Answer[] = [];
  while (batch.length > 0) {
    // FortiOS locks an address out after three bad tokens, so go one at a time until this one has worked.
    answers.push(...(await Promise.all(batch.splice(0, isAccepted ? CONCURRENT_REQUESTS : 1).map(answer))));
  }
  port.postMessage(answers);
  Atomics.store(isDone, 0, 1);
  Atomics.notify(isDone, 0);
}

port.on("message", (batch: Request[]) => void send(batch));
