"""A result, explained to a person. Everything here is a function of the result's JSON alone.

The words and tables come from `tangency.summary`. `document` adds the `charts` and makes the HTML;
it loads matplotlib, so import it only when a report is wanted.
"""

# No script runs, and nothing is fetched.
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
HEADERS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    "Cache-Control": "private, no-cache",
}
