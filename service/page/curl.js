// The curl line that sends what the page sent.

import { PREFIX, state } from "./state.js";

const forShell = (text) => `'${text.replaceAll("'", "'\\''")}'`;
// curl has its own syntax within the shell's: `;` and `,` need quotes, and `-` alone is standard input.
const forCurl = (name) => (/^\w[\w.-]*$/.test(name) ? name : `"./${name.replace(/["\\]/g, "\\$&")}"`);

export function curlLine({ kind, body, query, uploads }) {
  const source = uploads.find(([, file]) => file.source)?.[1].source;
  const search = `${new URLSearchParams(query)}`;
  return [
    source ? `curl -s ${forShell(location.origin + source)} | curl` : "curl",
    ...uploads.map(([part, file]) => `-F ${forShell(`${part}=@${file.source ? "-" : forCurl(file.name)}`)}`),
    `--form-string ${forShell(`request=${JSON.stringify(body)}`)}`,
    ...(state.key ? ['-H "Authorization: Bearer $TANGENCY_API_KEY"'] : []),
    "-H 'Prefer: wait=300'",
    forShell(`${location.origin}${PREFIX}/v1/${kind}${search && `?${search}`}`),
  ].join(" ");
}
