// All that the page knows. Views only read it, and every change goes through `update`.

// The path under which a proxy offers the service. The links in answers already have it.
export const PREFIX = new URL("../..", import.meta.url).pathname.slice(0, -1);
export const KEYED = "keyed" in document.documentElement.dataset;

const STORE = `tangency${PREFIX}`;

// This part outlasts a reload, but not the tab.
const KEPT = {
  key: "",
  values: {}, // by field, as typed
  files: [], // of the history, each as { id, name, source }
  accountsFile: null,
  inherited: false, // whether the history's settings were made for other files
  asked: {}, // by job: its title, its curl line and the signature of its request
};

export const state = {
  ...KEPT,
  ...JSON.parse(sessionStorage.getItem(STORE)),
  keyRefused: false,
  rules: [],
  described: {}, // by file: its columns and dates, or null if it cannot be read alone
  reading: null, // how the files are understood together: { history, assets, warnings, notes } or { causes }
  isReading: false,
  fileRemark: "",
  isSending: false,
  job: null, // the one at the page's address
  trouble: "", // why that job is out of reach for now
  causes: null, // of the last refusal or failure
  answer: null, // the last good one: { job, report }, or in place of the report its { lack }
  recent: [],
};

const listeners = [];

export function onUpdate(listener) {
  listeners.push(listener);
}

export function update(changes) {
  Object.assign(state, changes);
  for (const listener of listeners) listener();
  if (Object.keys(changes).some((name) => name in KEPT)) {
    sessionStorage.setItem(STORE, JSON.stringify(Object.fromEntries(Object.keys(KEPT).map((name) => [name, state[name]]))));
  }
}

// Work of which only the newest counts. Each call aborts the one before, and gives the signal of its own.
export function turns() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
