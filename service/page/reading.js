// How the service understands the files, found before anything is computed. Nothing stays stored.

import { Problem, causesOf, follow, get, post, remove } from "./api.js";
import { historyRequest } from "./form/request.js";
import { withContents } from "./shelf.js";
import { state, turns, update } from "./state.js";

// The cheapest request that puts a history through every check that Compute will.
const TRIAL = { strategy: "ew", window: 2 };
const OF_ITS_WINDOW = ["too_little_data", "constant", "returns_filled", "prices_carried_forward"];

const nextTurn = turns();
let latest = null; // the signature of what was last read

export async function read({ again = false } = {}) {
  const request = historyRequest(state);
  if (request.signature === latest && !again) return;
  latest = request.signature;
  const signal = nextTurn();
  if (!state.files.length) return update({ reading: null, isReading: false });
  if (request.causes.length) return update({ reading: { causes: request.causes }, isReading: false });
  update({ isReading: true });
  const reading = await together(request, signal).catch((error) => ({ causes: causesOf(error), failed: error.status !== 422 }));
  if (signal.aborted) return;
  update({ reading, isReading: false });
  for (const file of state.files) await describe(file, request, signal);
}

async function together({ body, query, uploads }, signal) {
  const answer = await post({ kind: "weights", body: { ...body, ...TRIAL }, query }, withContents(uploads), {
    headers: { Prefer: "wait=0" },
  });
  const { history, weights, warnings, notes } = await (answer.status === 202 ? resultOf(await answer.json()) : answer.json());
  signal.throwIfAborted();
  const ofHistory = (notices) => notices.filter(({ code }) => !OF_ITS_WINDOW.includes(code));
  return { history, assets: Object.keys(weights), warnings: ofHistory(warnings), notes: ofHistory(notes) };
}

// A long history makes a job even of the trial. It is seen to its end, so that it can be deleted.
async function resultOf({ id }) {
  const { error } = await follow(id, new AbortController().signal);
  try {
    if (error) throw new Problem(error);
    return await get(`jobs/${id}/result`);
  } finally {
    await remove(`jobs/${id}`);
  }
}

async function describe(file, { body, query }, signal) {
  const request = { kind: "datasets", body: { history: { kind: body.history.kind }, expires_in: 60 }, query };
  const signature = JSON.stringify(request);
  if (signal.aborted || state.described[file.id]?.signature === signature) return;
  let described = null;
  try {
    const { id, assets, start, end } = await (await post(request, withContents([["files", file]]))).json();
    await remove(`datasets/${id}`);
    described = { signature, assets, start, end };
  } catch {
    // The reading of all the files together says what is wrong.
  }
  if (!signal.aborted) update({ described: { ...state.described, [file.id]: described } });
}
