//! A plan as a comment on a pull request. All that users and the server wrote stands in code
//! blocks, where it can be no link, mention or markup.

use dunnage_engine::event::Action;
use dunnage_engine::release::{Entry, Line, Outline, PlanDigest, Tone, Topic};
use dunnage_syntax::printable;

/// GitHub takes 65,536 characters. The rest is for the frame, and for what a pipeline adds.
const MOST_BYTES: usize = 60_000;
const MOST_DIAGNOSTIC_BYTES: usize = 8_000;
/// This is kept free after each headline, to say that its lines are left out.
const REMARK_BYTES: usize = 30;
/// A section with more lines starts closed.
const MOST_OPEN_LINES: usize = 100;
/// A longer fence would cost more than it saves, so longer runs in the text are broken up.
const LONGEST_FENCE: usize = 16;

/// They are in the order of their claim to the room.
const SECTIONS: [(&str, &[Topic]); 5] = [
    (
        "Deleted or replaced",
        &[
            Topic::Change(Action::Delete),
            Topic::Change(Action::Replace),
        ],
    ),
    ("Updated", &[Topic::Change(Action::Update), Topic::Repeat]),
    ("Hooks", &[Topic::Hook]),
    ("Created", &[Topic::Change(Action::Create)]),
    ("Left as it is", &[Topic::Staying]),
];

struct Block {
    section: usize,
    headline: String,
    body: String,
    shows: Shows,
}

#[derive(PartialEq)]
enum Shows {
    Nothing,
    Headline,
    All,
}

pub(super) fn plan(outline: &Outline, digest: Option<&PlanDigest>, warnings: &[String]) -> String {
    let mut text = format!("### {}\n\n", outline.summary);
    text += &fenced("text", &(printable(&outline.heading) + "\n"));
    if !warnings.is_empty() {
        text += &details("Warnings", &diagnostics(warnings, MOST_DIAGNOSTIC_BYTES));
    }
    let mut blocks: Vec<Block> = outline.entries.iter().map(Block::new).collect();
    fit(&mut blocks, MOST_BYTES.saturating_sub(text.len()));
    for (section, (title, _)) in SECTIONS.iter().enumerate() {
        let own = || blocks.iter().filter(|block| block.section == section);
        let mut lines: String = own().map(Block::text).collect();
        if let count @ 1.. = own().filter(|block| block.shows == Shows::Nothing).count() {
            lines += &format!("  and {count} more\n");
        }
        if !lines.is_empty() {
            text += &details(title, &fenced("diff", &lines));
        }
    }
    if blocks.iter().any(|block| block.shows != Shows::All) {
        text += "**Some of this plan does not fit here.** `dunnage plan` prints all of it.\n\n";
    } else if outline.has_folds {
        text += "Some parts are folded. `dunnage plan --full` shows them.\n\n";
    }
    text.extend(digest.map(|digest| format!("Digest: `{digest}`\n")));
    text
}

pub(super) fn failure(errors: &[String]) -> String {
    format!("### The plan failed\n\n{}", diagnostics(errors, MOST_BYTES))
}

/// Names every object that there is room for, and then gives the rest of the room to the shortest
/// bodies of each section in turn.
fn fit(blocks: &mut [Block], mut room: usize) {
    let mut blocks: Vec<&mut Block> = blocks.iter_mut().collect();
    let mut takes = |bytes: usize| room.checked_sub(bytes).map(|left| room = left).is_some();
    blocks.sort_by_key(|block| block.section);
    for block in &mut blocks {
        if takes(block.headline.len() + REMARK_BYTES.min(block.body.len()) + 1) {
            block.shows = Shows::Headline;
        }
    }
    blocks.retain(|block| block.shows == Shows::Headline);
    blocks.sort_by_key(|block| (block.section, block.body.len()));
    for block in blocks {
        if takes(block.body.len().saturating_sub(REMARK_BYTES)) {
            block.shows = Shows::All;
        }
    }
}

impl Block {
    fn new(entry: &Entry) -> Block {
        let is_home = |(_, topics): &(_, &[Topic])| topics.contains(&entry.topic);
        Block {
            section: SECTIONS.iter().position(is_home).unwrap_or_default(),
            headline: diff_line(&entry.headline),
            body: entry
                .body
                .iter()
                .map(|line| diff_line(line) + "\n")
                .collect(),
            shows: Shows::Nothing,
        }
    }

    fn text(&self) -> String {
        let Block { headline, body, .. } = self;
        match self.shows {
            Shows::Nothing => String::new(),
            Shows::Headline => format!("{headline} ({} lines left out)\n", body.lines().count()),
            Shows::All => format!("{headline}\n{body}"),
        }
    }
}

/// A diff is coloured by the first column, so an indented mark moves there.
fn diff_line((tone, text): &Line) -> String {
    let rest = text.trim_start_matches(' ');
    let indent = &text[..text.len() - rest.len()];
    match (tone, rest.split_at_checked(1)) {
        (Tone::Added | Tone::Removed, Some((mark, rest))) => {
            printable(&format!("{mark}{indent}{rest}"))
        }
        _ => printable(text),
    }
}

fn diagnostics(texts: &[String], room: usize) -> String {
    let text = printable(&texts.join("\n\n"));
    let end = text.floor_char_boundary(room);
    let rest = if end < text.len() {
        "\n… and more"
    } else {
        ""
    };
    fenced("text", &format!("{}{rest}\n", &text[..end]))
}

fn details(title: &str, body: &str) -> String {
    let is_short = body.lines().count() <= MOST_OPEN_LINES;
    let open = if is_short { " open" } else { "" };
    format!("<details{open}><summary>{title}</summary>\n\n{body}</details>\n\n")
}

/// The fence is longer than any run of backticks in the text, so the text cannot end the block.
fn fenced(language: &str, text: &str) -> String {
    let longest = "`".repeat(LONGEST_FENCE - 1);
    let text = text.replace(&longest, &format!("{longest}\u{200b}"));
    let runs = text.split(|letter| letter != '`').map(str::len);
    let fence = "`".repeat(runs.max().unwrap_or(0).max(2) + 1);
    format!("{fence}{language}\n{text}{fence}\n\n")
}
