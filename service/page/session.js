// Coming in, with a key if the service has keys, and going out.

import { get } from "./api.js";
import { closeJobs, openAddress } from "./jobs.js";
import { read } from "./reading.js";
import { KEYED, state, update } from "./state.js";

export const isAdmitted = () => !KEYED || Boolean(state.key);

export async function resume() {
  if (!isAdmitted()) return;
  const rules = await get("rules").catch(() => []);
  if (!isAdmitted()) return;
  update({ rules });
  openAddress();
  read({ again: true });
}

export function useKey(typed) {
  const key = typed.trim();
  const fitsHeader = /^[!-~]+$/.test(key);
  update({ key: fitsHeader ? key : "", keyRefused: !fitsHeader });
  return resume();
}

// The files and choices stay, for the next key. What the old one owns goes.
export function forgetKey() {
  closeJobs();
  history.replaceState(null, "", location.pathname);
  update({ key: "", keyRefused: false, asked: {} });
}
