use super::Literal;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Literal(Literal),
    /// Its sign is a token of its own, so it may be one past the largest integer.
    Integer(u64),
    Word(&'a str),
    Mark(&'static str),
    End,
}

const MARKS: [&str; 24] = [
    "==", "!=", "<=", ">=", "&&", "||", "<", ">", "!", "+", "-", "*", "/", "%", "?", ":", ".", ",",
    "(", ")", "[", "]", "{", "}",
];

/// Each token with its offset. The last is [`Token::End`].
pub(super) fn tokens(text: &str) -> Result<Vec<(Token<'_>, usize)>, String> {
    let (mut tokens, mut rest) = (Vec::new(), text);
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\r', '\n', '\x0c']);
        let offset = text.len() - rest.len();
        if rest.starts_with("//") {
            rest = rest.split_once('\n').map_or("", |(_, after)| after);
        } else if rest.is_empty() {
            tokens.push((Token::End, offset));
            return Ok(tokens);
        } else {
            let (token, after) = token(rest).map_err(|cause| located(cause, text, offset))?;
            tokens.push((token, offset));
            rest = after;
        }
    }
}

pub(super) fn located(cause: &str, text: &str, offset: usize) -> String {
    format!(
        "{cause} at character {}",
        text[..offset].chars().count() + 1
    )
}

fn token(text: &str) -> Result<(Token<'_>, &str), &'static str> {
    if text
        .strip_prefix('.')
        .unwrap_or(text)
        .starts_with(|it: char| it.is_ascii_digit())
    {
        return number(text).ok_or("a bad number");
    }
    let (word, rest) = split_while(text, |it| it.is_ascii_alphanumeric() || it == '_');
    let prefix = word.to_ascii_lowercase();
    if rest.starts_with(['"', '\'']) && ["", "r", "b", "br"].contains(&prefix.as_str()) {
        return quoted(rest, prefix.contains('r'), prefix.contains('b'));
    }
    Ok(match word {
        "" => {
            return MARKS
                .iter()
                .find_map(|mark| Some((Token::Mark(mark), text.strip_prefix(mark)?)))
                .ok_or("an unexpected character");
        }
        "true" | "false" => (Token::Literal(Literal::Bool(word == "true")), rest),
        "null" => (Token::Literal(Literal::Null), rest),
        "in" => (Token::Mark("in"), rest),
        _ => (Token::Word(word), rest),
    })
}

fn split_while(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|it| !belongs(it)).unwrap_or(text.len()))
}

fn number(text: &str) -> Option<(Token<'_>, &str)> {
    fn after_digits(text: &str) -> Option<&str> {
        Some(split_while(text, |it| it.is_ascii_digit()))
            .filter(|(digits, _)| !digits.is_empty())
            .map(|(_, rest)| rest)
    }
    let (radix, start) = text
        .strip_prefix("0x")
        .map_or((10, text), |rest| (16, rest));
    let (digits, rest) = split_while(start, |it| it.is_digit(radix));
    let fraction = rest
        .strip_prefix('.')
        .and_then(after_digits)
        .unwrap_or(rest);
    let exponent = fraction
        .strip_prefix(['e', 'E'])
        .map(|it| it.strip_prefix(['+', '-']).unwrap_or(it));
    let end = exponent.and_then(after_digits).unwrap_or(fraction);
    if radix == 10 && end.len() < rest.len() {
        return Some((
            Token::Literal(Literal::Double(
                text[..text.len() - end.len()].parse().ok()?,
            )),
            end,
        ));
    }
    let number = u64::from_str_radix(digits, radix).ok()?;
    Some(
        rest.strip_prefix(['u', 'U'])
            .map_or((Token::Integer(number), rest), |rest| {
                (Token::Literal(Literal::Uint(number)), rest)
            }),
    )
}

fn quoted(text: &str, is_raw: bool, is_bytes: bool) -> Result<(Token<'_>, &str), &'static str> {
    let is_long = text.starts_with("\"\"\"") || text.starts_with("'''");
    let (quote, mut rest) = text.split_at(if is_long { 3 } else { 1 });
    let mut bytes = Vec::new();
    while !rest.starts_with(quote) {
        let next = rest
            .chars()
            .next()
            .filter(|it| is_long || !matches!(it, '\n' | '\r'))
            .ok_or("an unclosed string")?;
        rest = &rest[next.len_utf8()..];
        let (code, is_byte) = if next == '\\' && !is_raw {
            escape(&mut rest).ok_or("a string with a bad escape")?
        } else {
            (next, false)
        };
        if is_byte && is_bytes {
            bytes.push(code as u8);
        } else {
            bytes.extend(code.encode_utf8(&mut [0; 4]).bytes());
        }
    }
    let literal = if is_bytes {
        Literal::Bytes(bytes)
    } else {
        Literal::String(String::from_utf8_lossy(&bytes).into())
    };
    Ok((Token::Literal(literal), &rest[quote.len()..]))
}

/// The character that follows a backslash, and whether it is given as a byte.
fn escape(rest: &mut &str) -> Option<(char, bool)> {
    let first = rest.chars().next()?;
    if let Some(position) = "abfnrtv\"'\\?`".find(first) {
        *rest = &rest[1..];
        return Some((b"\x07\x08\x0c\n\r\t\x0b\"'\\?`"[position].into(), false));
    }
    let (digits, radix) = match first {
        '0'..='3' => (0..3, 8),
        'x' | 'X' => (1..3, 16),
        'u' => (1..5, 16),
        'U' => (1..9, 16),
        _ => return None,
    };
    let code = u32::from_str_radix(rest.get(digits.clone())?, radix).ok()?;
    *rest = &rest[digits.end..];
    Some((char::from_u32(code)?, digits.end == 3))
}
