//! Markdown as HTML in which nothing can run, and each piece of text knows its source line.

use std::collections::BTreeMap;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd, TextMergeWithOffset, html};

use super::api::{Heading, Rendered};

const MAX_BYTES: usize = 512 << 10;
const MAX_NESTING: usize = 64;
/// Keeps a document's ids apart from the page's own.
const ID_PREFIX: &str = "md-";

fn parser(text: &str) -> Parser<'_> {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_GFM;
    // Anywhere but at the top, `---` is a rule.
    let has_front_matter = text.starts_with("---");
    Parser::new_ext(text, if has_front_matter { options | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS } else { options })
}

/// Why `text` must be shown as plain text, if it must.
pub fn over_limit(text: &str) -> Option<String> {
    if text.len() > MAX_BYTES {
        return Some(format!("Shown as plain text: Markdown is rendered up to {} KB.", MAX_BYTES >> 10));
    }
    let mut depth = 0;
    let is_too_deep = parser(text).any(|event| {
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
        depth > MAX_NESTING
    });
    is_too_deep.then(|| format!("Shown as plain text: it is nested more than {MAX_NESTING} levels deep."))
}

pub fn render(text: &str) -> Rendered {
    if over_limit(text).is_some() {
        return Rendered { html: format!("<pre>{}</pre>", escape(text)), headings: Vec::new() };
    }
    let mut writer = HtmlWriter {
        line_starts: text.match_indices('\n').map(|(index, _)| index + 1).collect(),
        ..HtmlWriter::default()
    };
    TextMergeWithOffset::new(parser(text).into_offset_iter())
        .for_each(|(event, range)| writer.take(event, range.start));
    let mut output = String::new();
    html::push_html(&mut output, writer.events.into_iter());
    // The page's policy forbids inline styles. Quotes in text are escaped, so only table cells match.
    Rendered { html: output.replace(" style=\"text-align: ", " align=\""), headings: writer.headings }
}

#[derive(Default)]
struct HtmlWriter<'a> {
    line_starts: Vec<usize>,
    events: Vec<Event<'a>>,
    headings: Vec<Heading>,
    /// Where the open heading's start is in `events`.
    open_heading: Option<usize>,
    slugs: BTreeMap<String, u32>,
    /// The tag that closes each open link.
    open_links: Vec<&'static str>,
    in_code: bool,
}

impl<'a> HtmlWriter<'a> {
    fn take(&mut self, event: Event<'a>, offset: usize) {
        let prefixed = |name: &str| format!("{ID_PREFIX}note-{name}").into();
        match event {
            Event::Text(text) if !self.in_code && self.open_links.is_empty() => self.text_with_links(&text, offset),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.text(&text, offset),
            Event::Code(text) => {
                self.html("<code>");
                self.text(&text, offset);
                self.html("</code>");
            }
            Event::Start(Tag::HtmlBlock | Tag::MetadataBlock(_)) => {
                self.take(Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)), offset)
            }
            Event::End(TagEnd::HtmlBlock | TagEnd::MetadataBlock(_)) => {
                self.take(Event::End(TagEnd::CodeBlock), offset)
            }
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => {
                self.in_code = matches!(event, Event::Start(_));
                self.events.push(event);
            }
            Event::Start(Tag::Link { link_type: LinkType::Email, dest_url, .. }) => {
                self.open_link(&format!("mailto:{dest_url}"))
            }
            Event::Start(Tag::Link { dest_url, .. }) => self.open_link(&dest_url),
            // Loading an image would tell its server of the review, so it becomes a link.
            Event::Start(Tag::Image { dest_url, .. }) => {
                self.open_link(&dest_url);
                self.html("🖼 ");
            }
            Event::End(TagEnd::Link | TagEnd::Image) => self.close_link(),
            Event::Start(Tag::Heading { level, .. }) => {
                self.headings.push(Heading { level: level as u8, text: String::new(), id: String::new() });
                self.open_heading = Some(self.events.len());
                self.events.push(event);
            }
            Event::End(TagEnd::Heading(_)) => {
                self.name_heading();
                self.events.push(event);
            }
            Event::FootnoteReference(name) => self.events.push(Event::FootnoteReference(prefixed(&name))),
            Event::Start(Tag::FootnoteDefinition(name)) => {
                self.events.push(Event::Start(Tag::FootnoteDefinition(prefixed(&name))))
            }
            _ => self.events.push(event),
        }
    }

    fn html(&mut self, html: impl Into<pulldown_cmark::CowStr<'a>>) {
        self.events.push(Event::InlineHtml(html.into()));
    }

    fn text(&mut self, text: &str, offset: usize) {
        if let (Some(_), Some(heading)) = (self.open_heading, self.headings.last_mut()) {
            heading.text.push_str(text);
        }
        let first_line = self.line_starts.partition_point(|&start| start <= offset) + 1;
        for (piece, line) in text.split_inclusive('\n').zip(first_line..) {
            self.html(format!("<span data-line=\"{line}\">{}</span>", escape(piece)));
        }
    }

    /// GFM links a bare address, which the parser leaves as text.
    fn text_with_links(&mut self, mut rest: &str, offset: usize) {
        let is_address = |text: &str| text.starts_with("http://") || text.starts_with("https://");
        while let Some((start, _)) = rest.match_indices("http").find(|(index, _)| is_address(&rest[*index..])) {
            let word = rest[start..].split(|c: char| c.is_whitespace() || c == '<').next().unwrap_or_default();
            let trailing = if word.contains('(') { ".,:;!?'\"" } else { ".,:;!?'\")" };
            let address = word.trim_end_matches(|c| trailing.contains(c));
            self.text(&rest[..start], offset);
            self.open_link(address);
            self.text(address, offset);
            self.close_link();
            rest = &rest[start + address.len()..];
        }
        self.text(rest, offset);
    }

    fn open_link(&mut self, address: &str) {
        let is_allowed =
            ["http://", "https://", "mailto:"].iter().any(|scheme| address.to_lowercase().starts_with(scheme));
        let (open, close) = match address.strip_prefix('#') {
            Some(fragment) => (format!("<a href=\"#{ID_PREFIX}{}\">", escape(fragment)), "</a>"),
            None if is_allowed => {
                (format!("<a href=\"{}\" target=\"_blank\" rel=\"noreferrer\">", escape(address)), "</a>")
            }
            None => (format!("<span title=\"{}\">", escape(address)), "</span>"),
        };
        self.html(open);
        self.open_links.push(close);
    }

    fn close_link(&mut self) {
        let close = self.open_links.pop().unwrap_or_default();
        self.html(close);
    }

    /// Gives the heading GitHub's kind of id, so that links to it work.
    fn name_heading(&mut self) {
        let (Some(index), Some(heading)) = (self.open_heading.take(), self.headings.last_mut()) else { return };
        let kept = heading.text.to_lowercase().replace(' ', "-");
        let slug: String = kept.chars().filter(|&c| c.is_alphanumeric() || c == '-' || c == '_').collect();
        let repeats = self.slugs.entry(slug.clone()).and_modify(|count| *count += 1).or_default();
        heading.id = if *repeats == 0 { format!("{ID_PREFIX}{slug}") } else { format!("{ID_PREFIX}{slug}-{repeats}") };
        if let Event::Start(Tag::Heading { id, .. }) = &mut self.events[index] {
            *id = Some(heading.id.clone().into());
        }
    }
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    // Writing to a string cannot fail.
    let _ = pulldown_cmark_escape::escape_html(&mut escaped, text);
    escaped
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{jumble, seeded};

    #[test]
    fn text_knows_its_source_line() {
        let html = render("# Plan\n\n1. Step\n   ```sh\n   one\n   two\n   ```\n\n| a |\n|:-:|\n| `x \\| y` |\n").html;
        assert!(html.contains("<h1 id=\"md-plan\"><span data-line=\"1\">Plan</span></h1>"), "{html}");
        assert!(
            html.contains(
                "<code class=\"language-sh\"><span data-line=\"5\">one\n</span><span data-line=\"6\">two\n</span>"
            ),
            "{html}"
        );
        assert!(html.contains("<td align=\"center\"><code><span data-line=\"11\">x | y</span></code></td>"), "{html}");
    }

    #[test]
    fn only_safe_addresses_become_links() {
        let html = render("[a](javascript:alert(1)) (https://example.com/a_b). [c](#plan)").html;
        let links: Vec<&str> = html.split("href=\"").skip(1).filter_map(|rest| rest.split('"').next()).collect();
        assert_eq!(links, ["https://example.com/a_b", "#md-plan"]);
    }

    #[test]
    fn repeated_headings_get_their_own_ids() {
        let ids: Vec<String> = render("# A `b`\n## A b!").headings.into_iter().map(|heading| heading.id).collect();
        assert_eq!(ids, ["md-a-b", "md-a-b-1"]);
    }

    #[test]
    fn deep_nesting_is_shown_as_text() {
        assert!(over_limit(&"> ".repeat(10_000)).unwrap().contains("nested"));
        assert!(render(&"> ".repeat(10_000)).html.starts_with("<pre>&gt; "));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn nothing_can_run_or_load(text in jumble(&["<script>", "<img src=x>", "![", "[", "](", "javascript:x", ")", "\n", "\n\n", "`", "```", "# ", "\"", "<", ">", "http://", "[^a]", ": ", "---\n"])) {
            let html = render(&text).html;
            prop_assert!(!html.contains("<script") && !html.contains("<img") && !html.contains("href=\"javascript"), "{}", html);
        }
    }
}
