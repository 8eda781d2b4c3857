//! A stranger's Markdown as HTML. Only Markdown's own elements come out: HTML in it is shown as text.

use maud::{Markup, PreEscaped};
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use tenon_model::text::revealed;

/// Browsers are slow on elements that are nested by the thousand. Deeper ones give only their text.
const DEEPEST: usize = 32;

pub(super) fn render(markdown: &str) -> Markup {
    // For each tag that is open, the end that it gets, if it was kept.
    let mut open: Vec<Option<TagEnd>> = Vec::new();
    let events =
        Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH).filter_map(|event| {
            Some(match event {
                Event::Start(tag) => {
                    let is_in_link = open.iter().take(DEEPEST).any(|end| *end == Some(TagEnd::Link));
                    let kept =
                        tamed(tag).filter(|tag| open.len() < DEEPEST && !(is_in_link && tag.to_end() == TagEnd::Link));
                    open.push(kept.as_ref().map(Tag::to_end));
                    Event::Start(kept?)
                }
                Event::End(_) => Event::End(open.pop()??),
                Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => Event::Text(revealed(&text).into()),
                Event::Code(text) => Event::Code(revealed(&text).into()),
                Event::SoftBreak | Event::HardBreak | Event::Rule => event,
                _ => return None,
            })
        });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    // A second wall, should the events above ever let something through.
    let mut cleaner = ammonia::Builder::default();
    PreEscaped(cleaner.rm_tags(["img"]).link_rel(Some("nofollow ugc")).clean(&html).to_string())
}

/// Whether a link leads to the web. A relative one would lead into the registry, and others can run code.
pub(super) fn is_outward(link: &str) -> bool {
    ["https://", "http://", "mailto:"]
        .iter()
        .any(|start| link.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start)))
}

fn tamed(tag: Tag<'_>) -> Option<Tag<'_>> {
    Some(match tag {
        // An image becomes a link to it, so that reading a page tells no other host of it.
        Tag::Link { link_type, dest_url, title, id } | Tag::Image { link_type, dest_url, title, id } => {
            is_outward(&dest_url).then_some(Tag::Link { link_type, dest_url, title, id })?
        }
        Tag::HtmlBlock | Tag::CodeBlock(_) => Tag::CodeBlock(CodeBlockKind::Indented),
        // Below the page's own, so that none passes for the registry's words.
        Tag::Heading { level, .. } => {
            let level = HeadingLevel::try_from(level as usize + 2).unwrap_or(HeadingLevel::H6);
            Tag::Heading { level, id: None, classes: Vec::new(), attrs: Vec::new() }
        }
        other => other,
    })
}
