// What the page shows. Everything from a file or the service goes in as text, never as HTML.

const MOST_NAMES = 12;
const FREQUENCIES = { 1: "yearly", 4: "quarterly", 12: "monthly", 52: "weekly", 252: "daily", 365: "daily" };

export const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// Messages put the names of fields in backticks.
const pieces = (message) => message.split("`").map((piece, place) => (place % 2 ? element("code", "", piece) : piece));
const list = (messages) => element("ul", "", ...messages.map((message) => element("li", "", ...pieces(message))));

function some(names) {
  const more = names.length - MOST_NAMES;
  return names.slice(0, MOST_NAMES).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

export function showReading(files, dataset) {
  const { assets, periods, periods_per_year, start, end, kind, unit, gaps, warnings, notes } = dataset;
  const values = kind === "prices" ? "prices" : `${unit ?? "decimal"} ${(kind ?? "returns").replace("_", " ")}`;
  const assumed = !kind || (kind !== "prices" && !unit);
  const shape = `${assets.length} ${assets.length === 1 ? "column" : "columns"} and ${periods} ${FREQUENCIES[periods_per_year] ?? ""} periods`;
  const doubts = [
    ...warnings.map((warning) => warning.message),
    ...(gaps.length ? [`Some values are missing for ${some(gaps.map((gap) => gap.asset))}.`] : []),
  ];
  byId("read").replaceChildren(
    element(
      "div",
      "callout",
      element("h3", "", some(files.map((file) => file.name))),
      element("p", "", `${shape}${start ? `, ${start} to ${end}` : ""}, ${assumed ? "assumed to be" : "read as"} ${values}.`),
      element("p", "note", some(assets)),
      ...notes.map((note) => element("p", "note", note.message)),
    ),
    ...(doubts.length ? [element("div", "callout caution", list(doubts))] : []),
  );
  byId("assets").replaceChildren(...assets.map((asset) => new Option(asset)));
}

export function clearProblem() {
  byId("problem").hidden = true;
  for (const control of document.querySelectorAll("[aria-invalid]")) control.removeAttribute("aria-invalid");
}

// Shown below `place`. The controls that the messages name are opened and marked, since they are the remedy.
export function showProblem(error, place) {
  const causes = error.errors ?? [{ message: `The service could not be reached, or a file has changed: ${error.message}` }];
  for (const control of document.querySelectorAll("form [name]")) {
    const names = ({ field, message }) => field?.split(".").pop() === control.name || new RegExp(`\`${control.name}[\`=]`).test(message);
    if (!causes.some(names)) continue;
    control.setAttribute("aria-invalid", "true");
    control.closest("details")?.setAttribute("open", "");
  }
  const problem = byId("problem");
  problem.replaceChildren(...causes.map((cause) => element("p", "", ...pieces(cause.message))));
  if (document.querySelector("[aria-invalid]")) problem.append(element("p", "note", "The fields in question are outlined."));
  place.after(problem);
  problem.hidden = false;
  problem.scrollIntoView({ block: "nearest" });
}

export function showProgress(status, share) {
  byId("status").textContent = status;
  byId("progress").hidden = !status;
  if (share) byId("progress").value = share;
  else byId("progress").removeAttribute("value");
}

export async function showAnswer(kind, { report, csv, json }, curl) {
  offer("report-file", report, `${kind}.html`);
  offer("csv-file", csv, `${kind}.csv`);
  offer("json-file", json, `${kind}.json`);
  byId("curl").textContent = curl;
  const frame = byId("report");
  frame.onload = () => {
    const body = frame.contentDocument.body;
    const fit = () => (frame.style.height = `${body.offsetHeight + 1}px`);
    new ResizeObserver(fit).observe(body);
    fit();
    byId("answer").scrollIntoView({ behavior: "smooth" });
  };
  frame.srcdoc = await report.text();
  byId("answer").hidden = false;
}

function offer(id, content, name) {
  URL.revokeObjectURL(byId(id).href);
  Object.assign(byId(id), { href: URL.createObjectURL(content), download: name });
}
