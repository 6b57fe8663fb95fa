//! Edits a list at the top level of a JSONC file. Text is only spliced, so that all else stays
//! byte for byte; the parser's own editor would reflow a one-line file and drop nearby comments.

use std::ops::Range;

use jsonc_parser::ast::{self, Value as Node};
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions, parse_to_ast, parse_to_serde_value};
use serde_json::{Value, json};

use crate::{Error, Result};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// What OpenCode accepts: JSON, comments and trailing commas.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

#[derive(Debug, Clone)]
pub struct Document {
    mark: &'static str,
    body: String,
    /// `None` for a file of nothing but comments and white space.
    root: Option<Container>,
    properties: Vec<Property>,
    commas: Vec<usize>,
}

/// Where an object or an array is, and each of its members.
#[derive(Debug, Clone)]
struct Container {
    span: Range<usize>,
    members: Vec<Range<usize>>,
}

#[derive(Debug, Clone)]
struct Property {
    name: String,
    value: Range<usize>,
    list: Option<Container>,
}

fn span(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

impl Property {
    fn new(property: &ast::ObjectProp) -> Self {
        let list = property.value.as_array();
        let list = list.map(|list| Container { span: span(list), members: list.elements.iter().map(span).collect() });
        Self { name: property.name.as_str().into(), value: span(&property.value), list }
    }
}

impl Document {
    /// An error names the line.
    pub fn parse(text: &str) -> Result<Self> {
        let mark = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
        let body = &text[mark.len()..];
        let collect = CollectOptions { comments: CommentCollectionStrategy::Off, tokens: true };
        let parsed = parse_to_ast(body, &collect, &SYNTAX).map_err(|error| {
            Error::new(format!("line {}, column {}: {}", error.line_display(), error.column_display(), error.kind()))
        })?;
        let commas = parsed.tokens.iter().flatten().filter(|token| token.token == Token::Comma);
        let commas = commas.map(|comma| comma.range.start).collect();
        let mut document = Self { mark, body: body.into(), root: None, properties: Vec::new(), commas };
        match &parsed.value {
            None => {}
            Some(Node::Object(root)) => {
                document.root =
                    Some(Container { span: span(root), members: root.properties.iter().map(span).collect() });
                document.properties = root.properties.iter().map(Property::new).collect();
            }
            Some(other) => return Err(document.error_at(other.start(), "the file must hold one object, `{ … }`")),
        }
        Ok(document)
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.mark, self.body)
    }

    pub fn is_blank(&self) -> bool {
        self.properties.is_empty()
    }

    pub fn has(&self, key: &str) -> bool {
        self.position(key).is_some()
    }

    /// The items of the list under `key`; none if it is not a list.
    pub fn items(&self, key: &str) -> Vec<Value> {
        let read = |item: &Range<usize>| parse_to_serde_value(&self.body[item.clone()], &SYNTAX).unwrap_or_default();
        self.list(key).iter().flat_map(|list| &list.members).map(read).collect()
    }

    /// Adds `item` at the end of the list, and the list if there is none.
    pub fn push(&self, key: &str, item: &str) -> Result<Self> {
        let (item, newline) = (json!(item).to_string(), self.newline());
        let property = format!("{}: [{item}]", json!(key));
        match (&self.root, self.position(key).map(|index| &self.properties[index])) {
            (_, Some(Property { list: Some(list), .. })) => self.append(list, &item),
            (_, Some(other)) => Err(self.error_at(other.value.start, &format!("`{key}` must be a list, `[ … ]`"))),
            (Some(root), None) => self.append(root, &property),
            (None, None) => {
                let gap = if self.body.is_empty() || self.body.ends_with('\n') { "" } else { newline };
                let end = self.body.len();
                self.splice(vec![(end..end, format!("{gap}{{{newline}  {property}{newline}}}{newline}"))])
            }
        }
    }

    /// Replaces the first string `old` in an item, which may be a string, a pair or an object.
    pub fn replace_string(&self, key: &str, index: usize, old: &str, new: &str) -> Result<Self> {
        let Some(item) = self.list(key).and_then(|list| list.members.get(index)) else { return Ok(self.clone()) };
        let replaced = self.body[item.clone()].replacen(&json!(old).to_string(), &json!(new).to_string(), 1);
        self.splice(vec![(item.clone(), replaced)])
    }

    pub fn remove_item(&self, key: &str, index: usize) -> Result<Self> {
        self.list(key).map_or_else(|| Ok(self.clone()), |list| self.remove(list, index))
    }

    /// Removes the list, unless it holds an item or a comment.
    pub fn remove_if_empty(&self, key: &str) -> Result<Self> {
        let is_empty = |list: &Container| self.body[list.span.start + 1..list.span.end - 1].trim().is_empty();
        match (&self.root, self.position(key)) {
            (Some(root), Some(index)) if self.list(key).is_some_and(is_empty) => self.remove(root, index),
            _ => Ok(self.clone()),
        }
    }

    /// Of two properties with one name, the last one counts.
    fn position(&self, key: &str) -> Option<usize> {
        self.properties.iter().rposition(|property| property.name == key)
    }

    fn list(&self, key: &str) -> Option<&Container> {
        self.properties[self.position(key)?].list.as_ref()
    }

    fn error_at(&self, offset: usize, problem: &str) -> Error {
        Error::new(format!("line {}: {problem}", self.body[..offset].split('\n').count()))
    }

    fn newline(&self) -> &'static str {
        if self.body.contains("\r\n") { "\r\n" } else { "\n" }
    }

    /// The white space before `offset`, if nothing else is before it on its line.
    fn indent(&self, offset: usize) -> Option<&str> {
        self.body[..offset].rsplit_once('\n').map(|(_, line)| line).filter(|line| line.trim().is_empty())
    }

    fn comma_after(&self, container: &Container, index: usize) -> Option<usize> {
        let next = container.members.get(index + 1).map_or(container.span.end, |next| next.start);
        self.commas.iter().copied().find(|comma| (container.members[index].end..next).contains(comma))
    }

    fn append(&self, container: &Container, member: &str) -> Result<Self> {
        let (newline, close) = (self.newline(), container.span.end - 1);
        // After any comments, so that each stays beside what it is about.
        let end = self.body[..close].trim_end().len();
        let Some(last) = container.members.last() else {
            let unit =
                self.root.iter().flat_map(|root| root.members.first()).find_map(|first| self.indent(first.start));
            let unit = unit.unwrap_or("  ");
            let member = match self.indent(close) {
                Some(indent) => format!("{newline}{indent}{unit}{member}"),
                None if self.is_blank() => format!("{newline}{unit}{member}{newline}"),
                None => member.into(),
            };
            return self.splice(vec![(end..end, member)]);
        };
        let after_last = last.end..last.end;
        self.splice(match (self.indent(last.start), self.comma_after(container, container.members.len() - 1)) {
            (None, None) => vec![(after_last, format!(", {member}"))],
            (None, Some(comma)) => vec![(comma + 1..comma + 1, format!(" {member},"))],
            (Some(indent), None) => vec![(after_last, ",".into()), (end..end, format!("{newline}{indent}{member}"))],
            (Some(indent), Some(_)) => vec![(end..end, format!("{newline}{indent}{member},"))],
        })
    }

    fn remove(&self, container: &Container, index: usize) -> Result<Self> {
        let Range { mut start, mut end } = container.members[index];
        let mut edits = Vec::new();
        match self.comma_after(container, index).or_else(|| self.comma_after(container, index.checked_sub(1)?)) {
            Some(comma) if comma == end => end += 1,
            Some(comma) => edits.push((comma..comma + 1, String::new())),
            None => {}
        }
        let (before, after) = (self.body[..start].trim_end(), self.body[end..].trim_start_matches([' ', '\t']));
        let starts_line = self.indent(start).is_some();
        // What follows may join the line above only where that cannot end in a comment.
        let may_join = after.starts_with([']', '}']) && before.lines().last().is_some_and(|line| !line.contains("//"));
        if starts_line && (after.starts_with(['\r', '\n']) || may_join) {
            let above = self.body[..start].trim_end_matches([' ', '\t']);
            start = above.strip_suffix("\r\n").or(above.strip_suffix('\n')).unwrap_or(above).len();
        } else if starts_line || index == 0 && container.members.len() > 1 {
            end = self.body.len() - after.len();
        } else if index > 0 {
            start = before.len();
        }
        edits.push((start..end, String::new()));
        self.splice(edits)
    }

    /// The result is parsed again, so a slip here cannot reach the user's file.
    fn splice(&self, mut edits: Vec<(Range<usize>, String)>) -> Result<Self> {
        edits.sort_by_key(|(range, _)| range.start);
        let mut body = self.body.clone();
        edits.into_iter().rev().for_each(|(range, text)| body.replace_range(range, &text));
        Self::parse(&format!("{}{body}", self.mark))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn pushed(text: &str) -> String {
        Document::parse(text).unwrap().push("p", "x").unwrap().text()
    }

    #[test]
    fn an_item_is_added_in_the_style_of_the_file() {
        for (before, after) in [
            (r#"{"a":1}"#, r#"{"a":1, "p": ["x"]}"#),
            (r#"{ "p": ["a" /* why */] }"#, r#"{ "p": ["a", "x" /* why */] }"#),
            ("{\n\t\"p\": [\n\t\t\"a\" // why\n\t]\n}", "{\n\t\"p\": [\n\t\t\"a\", // why\n\t\t\"x\"\n\t]\n}"),
            ("{\n\t\"p\": [\n\t\t// none\n\t]\n}", "{\n\t\"p\": [\n\t\t// none\n\t\t\"x\"\n\t]\n}"),
            ("\u{feff}{\r\n  \"a\": 1,\r\n}\r\n", "\u{feff}{\r\n  \"a\": 1,\r\n  \"p\": [\"x\"],\r\n}\r\n"),
            (r#"{"p": ["old"], "p": []}"#, r#"{"p": ["old"], "p": ["x"]}"#),
            ("{}", "{\n  \"p\": [\"x\"]\n}"),
            ("// later", "// later\n{\n  \"p\": [\"x\"]\n}\n"),
        ] {
            assert_eq!(pushed(before), after);
        }
    }

    #[test]
    fn a_removal_keeps_every_comment() {
        for (before, index, after) in [
            (r#"{"p": ["x", "a"]}"#, 0, r#"{"p": ["a"]}"#),
            ("{\"p\": [\n  \"x\", // why\n  \"a\"\n]}", 0, "{\"p\": [\n  // why\n  \"a\"\n]}"),
            ("{\"p\": [\"a\", // why\n  \"x\"]}", 1, "{\"p\": [\"a\" // why\n  ]}"),
        ] {
            assert_eq!(Document::parse(before).unwrap().remove_item("p", index).unwrap().text(), after);
        }
    }

    #[test]
    fn what_opencode_cannot_read_is_refused_with_its_line() {
        let problem = |text: &str| Document::parse(text).and_then(|file| file.push("p", "x")).unwrap_err().to_string();
        assert!(problem("{\n\"a\": 1\n\"b\": 2}").starts_with("line 2"));
        assert!(problem("{\n\n'a': 1}").starts_with("line 3"));
        assert_eq!(problem("\n[]"), "line 2: the file must hold one object, `{ … }`");
        assert_eq!(problem("{\n\"p\": \"a\"}"), "line 2: `p` must be a list, `[ … ]`");
    }

    /// A config with random white space and comments between its tokens.
    fn config() -> impl Strategy<Value = String> {
        let gap = prop::sample::select(&["", "", " ", "\n", "\n  ", "\n\n\t", " // é, ]\n  ", " /* \"p\": [ */ "][..]);
        (prop::collection::vec(gap, 30), 0..4usize, any::<[bool; 4]>()).prop_map(
            |(gaps, count, [list, trailing, crlf, mark])| {
                let mut tokens = vec!["{", "\"a\"", ":", "1"];
                if list {
                    tokens.extend([",", "\"p\"", ":", "["]);
                    tokens.extend(
                        ["\"b\"", ",", "{\"p\":[]}", ",", "\"c\"", ","]
                            .iter()
                            .take((count * 2).saturating_sub(usize::from(!trailing))),
                    );
                    tokens.push("]");
                }
                tokens.extend(trailing.then_some(",").into_iter().chain(["}"]));
                let text: String = tokens.iter().zip(gaps).flat_map(|(token, gap)| [token, gap]).collect();
                format!(
                    "{}{}",
                    if mark { BYTE_ORDER_MARK } else { "" },
                    text.replace('\n', if crlf { "\r\n" } else { "\n" })
                )
            },
        )
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn removing_undoes_adding(text in config()) {
            let before = Document::parse(&text).unwrap();
            let added = before.push("p", "x").unwrap();
            prop_assert_eq!(added.items("p"), [before.items("p"), vec![json!("x")]].concat());
            let removed = added.remove_item("p", before.items("p").len()).unwrap();
            let removed = if before.has("p") { removed } else { removed.remove_if_empty("p").unwrap() };
            prop_assert_eq!(removed.text(), text);
        }

        #[test]
        fn any_item_can_be_removed(text in config(), index in 0..3usize) {
            let before = Document::parse(&text).unwrap();
            let mut items = before.items("p");
            if index < items.len() {
                items.remove(index);
                let after = before.remove_item("p", index).unwrap();
                prop_assert_eq!(after.items("p"), items);
                prop_assert_eq!(after.text().matches('/').count(), text.matches('/').count());
            }
        }
    }
}
