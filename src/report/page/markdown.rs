//! Markdown as a tree of a few harmless elements.

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag};
use serde::Serialize;

/// Whatever lies deeper is shown as plain text at this depth.
const DEEPEST: usize = 24;

#[derive(Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Node {
    Text(String),
    Element(Element),
}

#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Element {
    tag: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    href: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<u64>,
    children: Vec<Node>,
    /// Text of the source that Markdown would hide. The text becomes the element's last child.
    #[serde(skip)]
    hidden_text: Option<String>,
}

/// HTML stays text, an image is its description, and only an https address is a link. The agents read the source, so
/// what Markdown would hide is shown as text.
pub fn tree(markdown: &str) -> Vec<Node> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut current = Element::default();
    let mut outer: Vec<Element> = Vec::new();
    let mut too_deep = 0;
    let parser = Parser::new_ext(markdown, options);
    let mut definitions: Vec<_> = parser
        .reference_definitions()
        .iter()
        .map(|(_, it)| it.span.clone())
        .collect();
    definitions.sort_by_key(|span| span.start);
    for event in parser {
        let node = match event {
            Event::Start(_) if outer.len() == DEEPEST => {
                too_deep += 1;
                continue;
            }
            Event::End(_) if too_deep > 0 => {
                too_deep -= 1;
                continue;
            }
            Event::Start(tag) => {
                outer.push(std::mem::replace(&mut current, element(&tag)));
                continue;
            }
            Event::End(_) => {
                current
                    .children
                    .extend(current.hidden_text.take().map(Node::Text));
                let parent = outer.pop().unwrap_or_default();
                Node::Element(std::mem::replace(&mut current, parent))
            }
            Event::Code(text) => leaf("code", &text),
            Event::Text(text)
            | Event::Html(text)
            | Event::InlineHtml(text)
            | Event::InlineMath(text)
            | Event::DisplayMath(text)
            | Event::FootnoteReference(text) => Node::Text(text.into_string()),
            Event::SoftBreak => Node::Text(" ".into()),
            Event::HardBreak => leaf("br", ""),
            Event::Rule => leaf("hr", ""),
            Event::TaskListMarker(is_done) => Node::Text(if is_done { "☑ " } else { "☐ " }.into()),
        };
        current.children.push(node);
    }
    let definitions = definitions
        .into_iter()
        .map(|span| leaf("pre", &markdown[span]));
    current.children.extend(definitions);
    current.children
}

/// What the source says in a tag, beyond a language or an address that is a live link.
fn hidden_text(of: &Tag<'_>) -> Option<String> {
    let text = match of {
        Tag::Link {
            dest_url, title, ..
        } if dest_url.starts_with("https://") => title.to_string(),
        Tag::Link {
            dest_url, title, ..
        }
        | Tag::Image {
            dest_url, title, ..
        } => format!("{dest_url} {title}"),
        Tag::CodeBlock(CodeBlockKind::Fenced(info)) if info.contains(' ') => info.to_string(),
        _ => return None,
    };
    (!text.trim().is_empty()).then(|| format!(" ({})", text.trim()))
}

fn leaf(tag: &'static str, text: &str) -> Node {
    Node::Element(Element {
        tag,
        children: vec![Node::Text(text.to_owned())],
        ..Element::default()
    })
}

fn element(of: &Tag<'_>) -> Element {
    let mut element = Element {
        hidden_text: hidden_text(of),
        ..Element::default()
    };
    element.tag = match of {
        Tag::Paragraph => "p",
        // The page has the first two levels.
        Tag::Heading { level, .. } if *level <= HeadingLevel::H2 => "h3",
        Tag::Heading { .. } => "h4",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
        Tag::List(None) => "ul",
        Tag::List(start) => {
            element.start = *start;
            "ol"
        }
        Tag::Item => "li",
        Tag::Table(_) => "table",
        Tag::TableHead | Tag::TableRow => "tr",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "del",
        Tag::Link { dest_url, .. } if dest_url.starts_with("https://") => {
            element.href = Some(dest_url.to_string());
            "a"
        }
        _ => "span",
    };
    element
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_an_https_link_is_live() {
        let text = "[a](https://example.com) [b](javascript:x) ![c](https://example.com/c) <b>";
        assert_eq!(
            json!(tree(text))[0]["children"],
            json!([
                {"tag": "a", "href": "https://example.com", "children": ["a"]},
                " ",
                {"tag": "span", "children": ["b", " (javascript:x)"]},
                " ",
                {"tag": "span", "children": ["c", " (https://example.com/c)"]},
                " ",
                "<b>",
            ])
        );
    }

    #[test]
    fn no_text_of_the_source_is_hidden() {
        let text = "[ref]: https://example.com \"one\"\n\n```sh two\nls\n```\n\n[a](https://example.com \"three\")";
        let shown = json!(tree(text)).to_string();
        assert!(
            ["one", "two", "three"]
                .iter()
                .all(|word| shown.contains(word))
        );
    }

    #[test]
    fn deep_nesting_keeps_its_text() {
        let shown = json!(tree(&format!("{} deep\n\nafter", ">".repeat(5_000))));
        assert!(shown[0].to_string().contains("deep"));
        assert_eq!(shown[1], json!({"tag": "p", "children": ["after"]}));
    }
}
