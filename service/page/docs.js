// The API's documentation, in Swagger UI, which needs sparing from large schemas and large answers.

const LARGEST_SHOWN = 200_000; // characters
const NESTED = /\/(\w+(?:Spec|Settings))$/;

// Strategies contain strategies, and Swagger UI would hang in following every path among them. It gets their names.
function named(_, schema) {
  const [, title] = schema?.$ref?.match?.(NESTED) ?? [];
  return title ? { type: "object", title, description: `See ${title} under Schemas.` } : schema;
}

// Swagger UI offers an attachment as a file, and does not lay it out.
function spared(answer) {
  if (answer.text?.length > LARGEST_SHOWN) {
    answer.headers["content-disposition"] = `attachment; filename="result.${answer.headers["content-type"].match(/\/(\w+)/)[1]}"`;
  }
  return answer;
}

const described = await fetch(new URL("../../openapi.json", import.meta.url));

SwaggerUIBundle({
  dom_id: "#docs",
  spec: JSON.parse(await described.text(), named),
  responseInterceptor: spared,
  deepLinking: true,
  defaultModelsExpandDepth: 0,
  syntaxHighlight: false,
  tryItOutEnabled: true,
  validatorUrl: null,
});
