// Jobs: starting one, following the one at the page's address, and listing the recent ones.

import { Problem, call, causesOf, follow, get, patiently, post } from "./api.js";
import { curlLine } from "./curl.js";
import { computeRequest } from "./form/request.js";
import { withContents } from "./shelf.js";
import { state, turns, update } from "./state.js";

const MOST_RECENT = 12;
const GONE = "There is no such job. It has expired or was deleted, or it was made with another key.";

const nextTurn = turns();

export const addressOf = ({ id }) => `#job=${id}`;

export async function compute() {
  const request = computeRequest(state);
  if (request.causes.length) return update({ causes: request.causes });
  update({ causes: null, isSending: true });
  try {
    const job = await (await post(request, withContents(request.uploads), { headers: { Prefer: "respond-async" } })).json();
    const asked = { title: request.title, signature: request.signature, curl: curlLine(request) };
    const earlier = Object.entries(state.asked).slice(-MOST_RECENT);
    update({ job, asked: Object.fromEntries([...earlier, [job.id, asked]]) });
    location.hash = addressOf(job);
  } catch (error) {
    update({ causes: causesOf(error) });
  } finally {
    update({ isSending: false });
  }
}

// The answer on the page stays until another is there to replace it.
export async function openAddress() {
  const signal = nextTurn();
  const id = location.hash.match(/^#job=(\w+)$/)?.[1];
  update({ job: id === state.job?.id ? state.job : null, causes: null, trouble: "", ...(!id && { answer: null }) });
  listRecent();
  if (!id) return;
  try {
    const job = await follow(id, signal, update);
    listRecent();
    if (job.error) throw new Problem(job.error);
    if (job.status !== "succeeded") return;
    update({ answer: { job, ...(await reportOf(job, signal)) }, job: null, trouble: "" });
  } catch (error) {
    if (!signal.aborted) update({ causes: error.status === 404 ? [{ message: GONE }] : causesOf(error), job: null, trouble: "" });
  }
}

// A result may be too large for a report, and is still there to be saved.
async function reportOf({ links }, signal) {
  const fetchReport = async () => (await call(links.report, { signal })).text();
  try {
    return { report: await patiently(fetchReport, signal, (trouble) => update({ trouble })) };
  } catch (error) {
    if (![413, 500].includes(error.status)) throw error;
    return { lack: error.message };
  }
}

export function closeJobs() {
  nextTurn();
  update({ job: null, answer: null, causes: null, trouble: "", recent: [] });
}

export async function listRecent() {
  const { key } = state;
  const listed = await get(`jobs?limit=${MOST_RECENT}`).catch(() => null);
  if (listed && key === state.key) update({ recent: listed.jobs });
}

const reported = (work) => work.catch((error) => update({ causes: causesOf(error) }));

export const cancel = () => reported(call(state.job.links.cancel, { method: "POST" }));

export function saveReport() {
  const { job, report } = state.answer;
  save(new Blob([report], { type: "text/html" }), `${job.kind}.html`);
}

export function saveResult(type, extension) {
  const { links, kind } = state.answer.job;
  reported(call(links.result, { headers: { Accept: type } }).then(async (answer) => save(await answer.blob(), `${kind}.${extension}`)));
}

function save(content, download) {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
