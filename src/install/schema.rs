//! Generates the package's JSON Schema and TypeScript types from the options' Rust types.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::commands::catalog;
use crate::options::{CheckOptions, HandoffOptions, Options, PlanOptions, PrOptions, ReviewOptions};
use crate::testing::generated::assert_current;

fn closed(properties: Map<String, Value>) -> Value {
    json!({ "type": "object", "properties": properties, "additionalProperties": false })
}

fn keys_of<T: JsonSchema>() -> Map<String, Value> {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    let mut keys = schema["properties"].as_object().unwrap().clone();
    // Validators know no `uint32`, and the bounds are there anyway.
    keys.values_mut().for_each(|key| drop(key.as_object_mut().unwrap().remove("format")));
    keys
}

fn schema() -> Value {
    let mut commands = closed(catalog::all_names().map(|name| (name.into(), json!({ "type": "boolean" }))).collect());
    commands["description"] = json!("`false` gives a command's name up.");
    let aliases = json!({
        "type": "boolean", "default": Options::default().aliases,
        "description": "Also answer to the commands of Plannotator and opencode-completion-check-command.",
    });
    let mut top = Map::from_iter([("aliases".into(), aliases), ("commands".into(), commands)]);
    for (section, feature, keys) in [
        ("review", "Reviews in the browser", keys_of::<ReviewOptions>()),
        ("plan", "Plan review", keys_of::<PlanOptions>()),
        ("check", "The completion check", keys_of::<CheckOptions>()),
        ("handoff", "The handoff", keys_of::<HandoffOptions>()),
        ("pr", "Pull request review", keys_of::<PrOptions>()),
    ] {
        // The reader knows which keys also have a flat spelling.
        for (name, key) in &keys {
            if Options::read(&json!({ name: key["default"] })).mistakes.is_empty() {
                top.entry(name).or_insert(key.clone())["description"] =
                    json!(format!("The same as `{section}.{name}`."));
            }
        }
        let description = format!("{feature}; `false` turns it off.");
        top.insert(
            section.into(),
            json!({ "description": description, "anyOf": [{ "type": "boolean" }, closed(keys)] }),
        );
    }
    let mut schema = closed(top);
    schema["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    schema["title"] = json!("Options of opencode-signoff");
    schema["properties"]["$schema"] = json!({ "type": "string" });
    schema
}

fn typescript(schema: &Value, indent: &str) -> String {
    let union = |choices: Vec<String>| choices.join(" | ");
    if let Some(choices) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        return union(choices.iter().map(|choice| typescript(choice, indent)).collect());
    }
    match &schema["type"] {
        _ if schema["const"].is_string() => schema["const"].to_string(),
        Value::Array(kinds) => union(kinds.iter().map(|kind| typescript(&json!({ "type": kind }), indent)).collect()),
        kind if kind == "integer" => "number".into(),
        kind if kind == "array" => format!("{}[]", typescript(&schema["items"], indent)),
        kind if kind == "object" => {
            let inner = format!("{indent}  ");
            let field = |(name, key): (&String, &Value)| {
                let default =
                    key.get("default").filter(|value| !value.is_null()).map(|value| format!(" @default {value}"));
                let comment = key["description"]
                    .as_str()
                    .map(|text| format!("{inner}/** {text}{} */\n", default.unwrap_or_default()));
                let name = if name.contains('-') { json!(name).to_string() } else { name.clone() };
                format!("{}{inner}{name}?: {};\n", comment.unwrap_or_default(), typescript(key, &inner))
            };
            format!("{{\n{}{indent}}}", schema["properties"].as_object().unwrap().iter().map(field).collect::<String>())
        }
        kind => kind.as_str().unwrap().into(),
    }
}

#[test]
fn the_packaged_schema_is_current() {
    assert_current("pkg-template/options.schema.json", &format!("{:#}\n", schema()));
}

#[test]
fn the_packaged_types_are_current() {
    let types = format!(
        "// biome-ignore-all format: generated from src/options by `UPDATE=1 cargo test`.\n\n\
         /** The `options` of the plugin's entry in opencode.json. */\n\
         export interface Options {}\n\n\
         declare const plugin: {{\n  id: \"signoff\";\n  \
         /** OpenCode 2's entry. */\n  setup(ctx: object): Promise<(() => Promise<void>) | undefined>;\n  \
         /** OpenCode 1's entry. */\n  server(input: object, options?: Options): Promise<object>;\n}};\n\
         export default plugin;\n",
        typescript(&schema(), "")
    );
    assert_current("pkg-template/index.d.ts", &types);
}

#[test]
fn the_packages_version_is_the_crates() {
    for manifest in [include_str!("../../package.json"), include_str!("../../pkg-template/package.json")] {
        assert_eq!(serde_json::from_str::<Value>(manifest).unwrap()["version"], env!("CARGO_PKG_VERSION"));
    }
}
