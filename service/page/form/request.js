// From the fields as they were typed to a request of the API.

import { HISTORY_FIELDS } from "./history-fields.js";
import { QUESTION_FIELDS } from "./question-fields.js";
import { Invalid, hasText } from "./types.js";

const INITIAL = {
  question: "weights",
  ...Object.fromEntries(QUESTION_FIELDS.map(({ name, initial }) => [name, initial])),
};

export const valuesOf = ({ values }) => ({
  ...INITIAL,
  ...Object.fromEntries(Object.entries(values).filter(([, typed]) => typed !== undefined)),
});

export function isSet({ name }, values) {
  const typed = values[name];
  if (Array.isArray(typed)) return typed.some(hasText);
  return typeof typed === "boolean" || Boolean(typed?.trim());
}

// Whether the question takes the field. Only such a one is shown, and sent.
export function applies({ kinds, when }, state) {
  const values = valuesOf(state);
  return (!kinds || kinds.includes(values.question)) && (!when || Boolean(when(values, state)));
}

// Every column of the files, with those that are left out.
export const columnsOf = ({ reading, files, described }) =>
  new Set([...(reading?.assets ?? []), ...files.flatMap(({ id }) => described[id]?.assets ?? [])]);

// The field's { value }, or its { fault }, or neither if it is blank.
export function parsed(field, values, columns) {
  if (!isSet(field, values)) return {};
  try {
    return { value: field.type.parse(values[field.name], columns) };
  } catch (error) {
    if (error instanceof Invalid) return { fault: error.message };
    throw error;
  }
}

function gathered(fields, state) {
  const [values, columns] = [valuesOf(state), columnsOf(state)];
  const places = { history: {}, query: {}, body: {}, constraints: {}, own: {} };
  const causes = [];
  for (const field of fields.filter((one) => applies(one, state))) {
    const { value, fault } = parsed(field, values, columns);
    if (value !== undefined) places[field.place ?? "own"][field.name] = value;
    else if (fault) causes.push({ field: field.name, message: `“${field.label}” needs mending.` });
    else if (field.required) causes.push({ field: field.name, message: `Fill in “${field.label}”.` });
  }
  return { ...places, causes };
}

const signed = (request) => ({ ...request, signature: JSON.stringify(request) });
const historyUploads = ({ files }) => files.map((file) => ["files", file]);

export function historyRequest(state) {
  const { history, query, causes } = gathered(HISTORY_FIELDS, state);
  return signed({ body: { history }, query, uploads: historyUploads(state), causes });
}

export function computeRequest(state) {
  const kind = valuesOf(state).question;
  const { history, query, body, constraints, own, causes } = gathered([...HISTORY_FIELDS, ...QUESTION_FIELDS], state);
  const uploads = historyUploads(state);
  if (own.holds_cash) constraints.min_net = 0;
  if (own.strategy === "paper") body.factors ??= [];
  if (kind === "backtests") Object.assign(body, lineUp(own), benchmarkOf(body, state));
  else if (own.strategy) body.strategy = strategyOf(own);
  if (kind === "rebalances") {
    const { positions, cash, frozen, min_cash } = own;
    if (state.accountsFile) uploads.push(["accounts", state.accountsFile]);
    else if (positions || cash) body.accounts = [{ id: "My account", positions, cash, frozen, min_cash }];
    else if (!causes.length) causes.push({ field: "accounts", message: "Orders need an accounts file, or `positions` and `cash`." });
  }
  const title = [own.strategy, own.views && "with views", "on", state.files[0]?.name, state.files[1] && "and more"].filter(Boolean).join(" ");
  return signed({ kind, body: { history, ...body, constraints }, query, uploads, causes, title });
}

function strategyOf({ strategy, weights, views }) {
  const chosen =
    {
      fixed: { type: "fixed", name: "my weights", weights },
      "min-cvar": { type: "optimal", name: "min-cvar", risk_measure: "cvar" },
    }[strategy] ?? strategy;
  if (!views) return chosen;
  return { type: "optimal", name: `${chosen.name ?? chosen} with views`, objective: "utility", forecast: { prior: chosen, views } };
}

const lineUp = (own) => ({ strategies: [...new Set([strategyOf(own), ...(own.strategies ?? [])])], with_weights: true });

// A backtest's benchmark may also be a column that is left out of the assets, such as an index.
function benchmarkOf({ benchmark_weights: weights }, { reading }) {
  if (!weights) return {};
  const [column] = Object.keys(weights);
  if (weights[column] === 1 && Object.keys(weights).length === 1 && reading?.assets?.includes(column) === false) {
    return { benchmark: column, benchmark_weights: undefined };
  }
  return { benchmark: { type: "fixed", name: "benchmark", weights } };
}
