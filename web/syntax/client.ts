// Colours arrive after the text. If the worker cannot start, the text stays plain.
import type { Job, Result } from "./protocol";

const waiting = new Map<number, (blocks: Result["blocks"]) => void>();
let worker: Promise<Worker> | undefined;
let lastId = 0;

async function startAfterPaint() {
  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  const started = new Worker("syntax.js", { type: "module" });
  started.onmessage = ({ data }: MessageEvent<Result>) => {
    waiting.get(data.id)?.(data.blocks);
    waiting.delete(data.id);
  };
  return started;
}

export async function highlight(language: string, blocks: string[][]): Promise<Result["blocks"]> {
  worker ??= startAfterPaint();
  const job: Job = { id: ++lastId, language, blocks };
  (await worker).postMessage(job);
  return new Promise((resolve) => waiting.set(job.id, resolve));
}
