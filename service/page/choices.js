// What the user does to the files and the fields.

import { call, causesOf } from "./api.js";
import { HISTORY_FIELDS } from "./form/history-fields.js";
import { isSet } from "./form/request.js";
import { read } from "./reading.js";
import { discard, recover, shelve } from "./shelf.js";
import { PREFIX, state, update } from "./state.js";

const SAMPLE = `${PREFIX}/static/page/sample.csv`;

const names = (files) => files.map((file) => file.name).join(", ");
const chosenFiles = () => [...state.files, state.accountsFile].filter(Boolean);

export function setValue(name, value) {
  update({ values: { ...state.values, [name]: value } });
}

export function clearValues(fields) {
  for (const { name } of fields) setValue(name, undefined);
  read();
}

function setFiles(files, fileRemark = "") {
  const gone = state.files.filter((file) => !files.includes(file));
  gone.forEach(discard);
  const inherited = HISTORY_FIELDS.some((field) => isSet(field, state.values));
  update({ files, fileRemark, inherited, causes: null, ...(gone.length && { reading: null }) });
  return read();
}

async function shelved(files) {
  try {
    return await Promise.all(files.map(shelve));
  } catch {
    update({ fileRemark: `${names(files)} could not be opened. Choose files, and not a folder.` });
    return [];
  }
}

// They join the others, but replace the made-up sample and any of the same name.
export async function addFiles(files) {
  const added = await shelved(files);
  if (!added.length) return;
  const replaced = state.files.filter((old) => old.source || added.some((file) => file.name === old.name));
  const kept = state.files.filter((file) => !replaced.includes(file));
  await setFiles([...kept, ...added], replaced.length ? `This replaced the earlier ${names(replaced)}.` : "");
}

export async function useSample() {
  try {
    const sample = new File([await (await call(SAMPLE)).blob()], "sample.csv");
    await setFiles([{ ...(await shelve(sample)), source: SAMPLE }]);
  } catch (error) {
    update({ fileRemark: causesOf(error)[0].message });
  }
}

export const removeFiles = (gone) => setFiles(state.files.filter((file) => !gone.includes(file)));

export async function setAccountsFile(files) {
  const [accountsFile = null] = await shelved(files.slice(0, 1));
  if (state.accountsFile) discard(state.accountsFile);
  update({ accountsFile });
}

export async function recoverFiles() {
  const lost = await recover(chosenFiles());
  if (!lost.length) return;
  update({
    files: state.files.filter((file) => !lost.includes(file)),
    accountsFile: lost.includes(state.accountsFile) ? null : state.accountsFile,
    fileRemark: `The browser did not keep ${names(lost)}. Add it again.`,
  });
}

export async function startOver() {
  await Promise.all(chosenFiles().map(discard));
  update({ values: {}, files: [], accountsFile: null, inherited: false });
  location.assign(location.pathname);
}
