// One FortiGate. `send` must be synchronous and Node's HTTP is not, so a worker thread fetches
// while this one waits.

import { MessageChannel, type MessagePort, Worker, receiveMessageOnPort } from "node:worker_threads";
import type { Failure, Response, Result, Target } from "#component/interfaces/fortitape-tools-host.js";
import type { Appliances } from "./tools.js";

export type Answer = Result<Response, Failure>;

export interface Setup {
  target: Target;
  token: string;
  /** Carries a batch to the worker, and its answers back. */
  port: MessagePort;
  /** Set to 1 when the answers are on the port. */
  isDone: Int32Array;
}

export function fortigate(alias: string, url: string, token: string): Appliances {
  const target: Target = {
    alias,
    product: "fortigate",
    url: new URL(url).origin,
    vdom: "root",
    auth: "token",
    verifyTls: true,
    timeoutSeconds: 30,
    isDefault: false,
  };
  const { port1: ours, port2: port } = new MessageChannel();
  const isDone = new Int32Array(new SharedArrayBuffer(4));
  const workerData: Setup = { target, token, port, isDone };
  new Worker(new URL("worker.js", import.meta.url), { workerData, transferList: [port] }).unref();
  return {
    targets: () => [target],
    send: (batch) => {
      Atomics.store(isDone, 0, 0);
      ours.postMessage(batch);
      const longest = (batch.length + 1) * target.timeoutSeconds * 1000;
      if (Atomics.wait(isDone, 0, 0, longest) === "timed-out") throw new Error("The worker thread has stopped.");
      return receiveMessageOnPort(ours)?.message as Answer[];
    },
  };
}

export function fromEnvironment(): Appliances {
  const { FORTIGATE_HOST: url = "", FORTIGATE_TOKEN: token, FORTIGATE_NAME: alias = "fortigate" } = process.env;
  if (!/^https?:\/\//.test(url) || !token) {
    throw new Error("Set FORTIGATE_HOST to a URL such as https://fw.example.com, and FORTIGATE_TOKEN.");
  }
  return fortigate(alias, url, token.trim());
}
