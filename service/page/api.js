// The public API, and the curl line that does the same. The key travels only in a header.

// The path under which a proxy offers the service. The links in answers already have it.
export const PREFIX = new URL("../..", import.meta.url).pathname.slice(0, -1);
const RECONNECT_MILLISECONDS = 1000;
const ENDED = ["succeeded", "failed", "cancelled"];

let key = "";

export function useKey(secret) {
  key = secret;
}

export class Problem extends Error {
  constructor({ detail, errors = [{ message: detail }] }) {
    super(detail);
    this.errors = errors;
  }
}

export async function call(path, { headers = {}, ...options } = {}) {
  const authorization = key ? { Authorization: `Bearer ${key}` } : {};
  const answer = await fetch(path, { ...options, headers: { ...headers, ...authorization } });
  if (answer.ok) return answer;
  const ours = answer.headers.get("Content-Type") === "application/problem+json";
  throw new Problem(ours ? await answer.json() : { detail: `The service answered ${answer.status}.` });
}

async function send(route, files, query, headers) {
  const body = new FormData();
  for (const file of files) body.append("files", file);
  return (await call(`${PREFIX}/v1/${route}?${query}`, { method: "POST", body, headers })).json();
}

// How the service reads these files. Nothing stays stored.
export async function describe(files, query) {
  const dataset = await send("datasets", files, new URLSearchParams([...query, ["expires_in", 60]]));
  await call(`${PREFIX}/v1/datasets/${dataset.id}`, { method: "DELETE" });
  return dataset;
}

export function submit(kind, files, query) {
  return send(kind, files, query, { Prefer: "respond-async" });
}

// The job once it has ended. EventSource cannot send a key, so the stream is read here.
export async function follow(job, onChange) {
  for (;;) {
    const reader = (await call(job.links.events)).body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const events = (rest + chunk.value).split("\n\n");
      rest = events.pop();
      for (const event of events) onChange((job = JSON.parse(event.slice("data:".length))));
    }
    if (ENDED.includes(job.status)) return job;
    await new Promise((resume) => setTimeout(resume, RECONNECT_MILLISECONDS));
  }
}

export function curlLine(kind, files, query, source) {
  const forShell = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  // curl has its own syntax within the shell's: `;` and `,` need quotes, and `-` alone is standard input.
  const forCurl = (name) => (/^\w[\w.-]*$/.test(name) ? name : `"./${name.replace(/["\\]/g, "\\$&")}"`);
  const uploads = source ? ["-"] : files.map((file) => forCurl(file.name));
  return [
    source ? `curl -s ${forShell(location.origin + source)} | curl` : "curl",
    ...uploads.map((upload) => `-F ${forShell(`files=@${upload}`)}`),
    ...(key ? ['-H "Authorization: Bearer $TANGENCY_API_KEY"'] : []),
    "-H 'Prefer: wait=300'",
    forShell(`${location.origin}${PREFIX}/v1/${kind}?${query}`),
  ].join(" ");
}
