// The public API. The key travels only in a header.

import { PREFIX, state, update } from "./state.js";

const RETRY_MILLISECONDS = 1500;
const SILENCE_MILLISECONDS = 15_000; // a connection that was cut may never say so
const UNREACHABLE = "The service cannot be reached.";

export class Problem extends Error {
  constructor({ status, detail, errors = [{ message: detail }] }) {
    super(detail);
    this.status = status;
    this.causes = errors;
  }
}

export const causesOf = (error) => error.causes ?? [{ message: `${UNREACHABLE} Your files and choices are kept: try again.` }];

export async function call(path, { headers = {}, ...options } = {}) {
  const { key } = state;
  const answer = await fetch(path, { ...options, headers: { ...headers, ...(key && { Authorization: `Bearer ${key}` }) } });
  if (answer.ok) return answer;
  if (answer.status === 401 && key === state.key) update({ key: "", keyRefused: true });
  const ours = answer.headers.get("Content-Type") === "application/problem+json";
  throw new Problem(ours ? await answer.json() : { status: answer.status, detail: `The service answered ${answer.status}.` });
}

export const get = async (route, options) => (await call(`${PREFIX}/v1/${route}`, options)).json();
export const remove = (route) => call(`${PREFIX}/v1/${route}`, { method: "DELETE" });

// `parts` are pairs of a part's name and a File.
export function post({ kind, body, query }, parts, options) {
  const form = new FormData();
  form.append("request", JSON.stringify(body));
  for (const [name, file] of parts) form.append(name, file);
  return call(`${PREFIX}/v1/${kind}?${new URLSearchParams(query)}`, { method: "POST", body: form, ...options });
}

// What `attempt` gives, once the service is there to give it. Until then, `onTrouble` is told why not.
export async function patiently(attempt, signal, onTrouble) {
  for (;;) {
    try {
      const outcome = await attempt();
      signal.throwIfAborted();
      return outcome;
    } catch (error) {
      signal.throwIfAborted();
      if (error.status <= 500) throw error;
      onTrouble(error.status === 503 ? error.message : UNREACHABLE);
      await new Promise((resume) => setTimeout(resume, RETRY_MILLISECONDS));
    }
  }
}

// The job once it has ended, however often the connection or the service is lost on the way.
export async function follow(id, signal, onChange = () => {}) {
  for (let wait = 0; ; wait = 1) {
    const ask = () =>
      get(`jobs/${id}`, {
        headers: { Prefer: `wait=${wait}` },
        signal: AbortSignal.any([signal, AbortSignal.timeout(SILENCE_MILLISECONDS)]),
      });
    const job = await patiently(ask, signal, (trouble) => onChange({ trouble }));
    onChange({ job, trouble: "" });
    if (job.ended_at) return job;
  }
}
