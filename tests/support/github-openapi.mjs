// An extract of GitHub's OpenAPI description, which the GitHub double takes its routes from and is checked against.
// To renew it: node tests/support/github-openapi.mjs PATH/TO/@octokit/openapi/generated/api.github.com.json
import fs from "node:fs";
import { fileURLToPath } from "node:url";
import Ajv from "ajv";

const EXTRACT = new URL("../fixtures/github-openapi.json", import.meta.url);
const OPERATIONS = [
  "apps/revoke-installation-access-token",
  "pulls/create-review",
  "pulls/delete-pending-review",
  "pulls/get",
  "pulls/list",
  "pulls/list-comments-for-review",
  "pulls/list-files",
  "pulls/list-review-comments",
  "pulls/list-reviews",
  "pulls/update-review",
  "repos/compare-commits",
  "repos/get-collaborator-permission-level",
  "users/get-authenticated",
];
const KEYWORDS = ["type", "enum", "required", "nullable"];
const nameOf = (reference) => reference.split("/").at(-1);
const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([k, v]) => [k, change(v, k)]));

function writeExtract(file) {
  const { info, paths, components } = JSON.parse(fs.readFileSync(file, "utf8"));
  const schemas = {};
  /** Without prose and examples, and in the JSON Schema that Ajv reads. */
  function bare(schema) {
    if (schema.$ref) {
      const name = nameOf(schema.$ref);
      schemas[name] ??= bare(components.schemas[name]);
      return { $ref: `github#/schemas/${name}` };
    }
    const kept = Object.fromEntries(Object.entries(schema).filter(([key]) => KEYWORDS.includes(key)));
    if (schema.properties) kept.properties = mapValues(schema.properties, bare);
    if (schema.items) kept.items = bare(schema.items);
    if (schema.allOf) kept.allOf = schema.allOf.map(bare);
    if (schema.anyOf ?? schema.oneOf) kept.anyOf = (schema.anyOf ?? schema.oneOf).map(bare);
    const { nullable, ...plain } = kept;
    return nullable ? { anyOf: [plain, { type: "null" }] } : plain;
  }
  const resolve = (kind, item) => (item.$ref ? components[kind][nameOf(item.$ref)] : item);
  const bodyOf = (part) => {
    const schema = part?.content?.["application/json"]?.schema;
    return schema ? bare(schema) : null;
  };
  const operations = {};
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, { operationId, parameters = [], requestBody, responses }] of Object.entries(methods)) {
      if (!OPERATIONS.includes(operationId)) continue;
      const query = parameters.map((it) => resolve("parameters", it)).filter((it) => it.in === "query");
      operations[operationId] = {
        method: method.toUpperCase(),
        path,
        query: query.map(({ name }) => name),
        request: bodyOf(requestBody),
        responses: mapValues(responses, (response) => bodyOf(resolve("responses", response))),
      };
    }
  }
  const source = `${info.title} ${info.version}, from @octokit/openapi. MIT License, Copyright (c) 2020 Octokit contributors.`;
  const lines = (object) => Object.entries(object).map(([key, value]) => `"${key}":${JSON.stringify(value)}`);
  const part = (object) => `{\n${lines(object).join(",\n")}\n}`;
  fs.writeFileSync(EXTRACT, `{"source":"${source}",\n"operations":${part(operations)},\n"schemas":${part(schemas)}}\n`);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeExtract(process.argv[2]);

const { operations, schemas } = JSON.parse(fs.readFileSync(EXTRACT, "utf8"));
const ajv = new Ajv({ strict: false }).addSchema({ schemas }, "github");

/** The operation for a request, with the values of its path's parameters. */
export function findOperation(method, pathname) {
  for (const [id, operation] of Object.entries(operations)) {
    const match = pathname.match(`^${operation.path.replaceAll(".", "\\.").replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`);
    if (match && operation.method === method) return { id, ...operation, parameters: match.groups ?? {} };
  }
}

/** Throws unless `value` fits `schema`. */
export function assertFits(schema, value, what) {
  if (!ajv.validate(schema, value)) throw new Error(`${what}: ${ajv.errorsText()}`);
}

/** `value`, with a blank for each required field that it lacks. Throws for a field that the schema does not have. */
export function complete(schema, value) {
  if (value === null) return null;
  if (schema.$ref) return complete(schemas[nameOf(schema.$ref)], value);
  if (schema.anyOf ?? schema.allOf) return complete((schema.anyOf ?? schema.allOf)[0], value);
  if (schema.type === "array") return (value ?? []).map((item) => complete(schema.items, item));
  if (!schema.properties) {
    return value ?? schema.enum?.[0] ?? { string: "", boolean: false, object: {} }[schema.type] ?? 0;
  }
  const blanks = Object.fromEntries((schema.required ?? []).map((key) => [key, undefined]));
  const given = Object.fromEntries(Object.entries(value ?? {}).filter(([, field]) => field !== undefined));
  return mapValues({ ...blanks, ...given }, (field, key) => {
    if (!schema.properties[key]) throw new Error(`GitHub's description has no field "${key}" here`);
    return complete(schema.properties[key], field);
  });
}
