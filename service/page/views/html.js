// Templates. Whatever is put into one goes in as text, never as HTML.

import htm from "../vendor/htm.js";
import { h } from "../vendor/preact.js";

export const html = htm.bind(h);

// Messages put the names of fields in backticks.
export const withCode = (message) => message.split("`").map((piece, place) => (place % 2 ? html`<code>${piece}</code>` : piece));

export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
