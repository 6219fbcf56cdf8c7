//! Reads the events of a watch that has ended.

use dunnage_manifest::Object;
use dunnage_syntax::{Node, Span, json};

use crate::error::{Error, Refusal};

#[derive(Clone, Debug)]
pub struct WatchEvent {
    pub kind: WatchEventKind,
    /// The object after the change, or as it last was if it is deleted.
    pub object: Object,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WatchEventKind {
    Added,
    Modified,
    Deleted,
}

/// The server writes one event on each line.
pub(crate) fn parse_events(stream: &[u8], action: &str) -> Result<Vec<WatchEvent>, Error> {
    let unreadable = || Error::Unreadable {
        action: action.to_owned(),
    };
    let stream = std::str::from_utf8(stream).map_err(|_| unreadable())?;
    let mut events = Vec::new();
    for line in stream.lines().filter(|line| !line.trim().is_empty()) {
        let event = json::parse(line, Span::NONE).map_err(|_| unreadable())?;
        let object = event.get("object").ok_or_else(unreadable)?;
        let kind = match event.str_at(&["type"]) {
            Some("ADDED") => WatchEventKind::Added,
            Some("MODIFIED") => WatchEventKind::Modified,
            Some("DELETED") => WatchEventKind::Deleted,
            Some("BOOKMARK") => continue,
            Some("ERROR") => {
                let code = object.get("code").and_then(Node::as_int);
                let code = code.and_then(|code| code.try_into().ok()).unwrap_or(500);
                let refusal = Refusal::new(code, Some(object), line, action);
                return Err(Error::Refused(Box::new(refusal)));
            }
            _ => return Err(unreadable()),
        };
        let object = Object::new(object.clone());
        events.push(WatchEvent { kind, object });
    }
    Ok(events)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bookmarks_are_dropped() {
        let stream = br#"{"type":"MODIFIED","object":{}}
{"type":"BOOKMARK","object":{}}
{"type":"DELETED","object":{}}
"#;
        let events = parse_events(stream, "watch jobs").unwrap();
        let kinds: Vec<_> = events.iter().map(|event| event.kind).collect();
        assert_eq!(kinds, [WatchEventKind::Modified, WatchEventKind::Deleted]);
    }

    #[test]
    fn an_error_event_is_a_refusal() {
        let stream = br#"{"type":"ERROR","object":{"code":410,"message":"too old"}}"#;
        assert!(
            parse_events(stream, "watch jobs")
                .unwrap_err()
                .has_code(410)
        );
    }
}
