// The contents of the chosen files. The browser's database carries them over a reload.

import { del, keys, get, set } from "./vendor/idb-keyval.js";

const KEPT_MILLISECONDS = 24 * 3600 * 1000; // a closed tab cannot clear up after itself
const contents = new Map();
const ignore = () => {}; // with no database, or a full one, files last until the next reload, which says so

// A copy, since a browser refuses to send a file that has changed on the disk.
export async function shelve(file) {
  const id = `${Date.now()}-${Math.random()}`;
  contents.set(id, new File([await file.arrayBuffer()], file.name));
  await set(id, contents.get(id)).catch(ignore);
  return { id, name: file.name };
}

export function discard({ id }) {
  contents.delete(id);
  return del(id).catch(ignore);
}

export const withContents = (uploads) => uploads.map(([part, { id }]) => [part, contents.get(id)]);

// Takes these files from the database, and gives those that are no longer there.
export async function recover(files) {
  for (const id of (await keys().catch(ignore)) ?? []) {
    if (files.some((file) => file.id === id)) contents.set(id, await get(id));
    else if (parseInt(id) < Date.now() - KEPT_MILLISECONDS) discard({ id });
  }
  return files.filter(({ id }) => !contents.has(id));
}
