//! `.Files`.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use dunnage_manifest::sops;
use dunnage_syntax::Span;
use dunnage_template::Param::Str;
use dunnage_template::types::{Element, Type};
use dunnage_template::{
    Args, Data, Dict, Engine, Error, Function, Result, Shows, Struct, Text, Value, to_yaml,
};

use crate::chart::{Asset, Content};
use crate::glob::{Dialect, Glob};

static FILES: Type = Type::new("engine.files", Element::Bytes, &METHODS);
/// A function that is given one calls it by this name.
static OUTSIDE: Type = Type::new("link to a file outside the chart", Element::Any, &[]);
static ENCRYPTED: Type = Type::new("file that is encrypted with SOPS", Element::Any, &[]);

static METHODS: [Function; 6] = [
    Function::new("Get", &[Str], |_, args| named(args).map(string)),
    Function::new("GetBytes", &[Str], |_, args| {
        named(args).map(|(bytes, _)| Data::Bytes(bytes).into())
    }),
    Function::new("Lines", &[Str], |engine, args| {
        let ((content, origin), mut start) = (named(args)?, 0);
        engine
            .budget
            .room_for_items(memchr::memchr_iter(b'\n', &content).count())?;
        Ok(Value::strings(
            content.split_inclusive(|&byte| byte == b'\n').map(|line| {
                let (text, at) = (line.strip_suffix(b"\n").unwrap_or(line), start);
                start += line.len();
                string((text.into(), origin.slice(at..at + text.len())))
            }),
        ))
    }),
    // Helm takes a malformed pattern to match everything.
    Function::new("Glob", &[Str], |engine, args| {
        engine
            .budget
            .spend(args.dict(0).len() * (1 + args.text(1).len()))?;
        let glob = Glob::parse(&args.string(1), Dialect::Files);
        let matches = |name: &Text| glob.as_ref().is_none_or(|glob| glob.matches(&name.lossy()));
        Ok(Dict::from_entries(
            &FILES,
            args.dict(0)
                .snapshot()
                .into_iter()
                .filter(|(name, _)| matches(name)),
        )
        .into())
    }),
    Function::new("AsConfig", &[], |engine, args| {
        by_base_name(engine, args, string)
    }),
    Function::new("AsSecrets", &[], |engine, args| {
        by_base_name(engine, args, |(bytes, origin)| {
            Value::from(BASE64_STANDARD.encode(&*bytes)).with_origin(origin)
        })
    }),
];

/// A file that is encrypted, or outside the chart, is there by name, and any use of its content
/// fails.
pub(super) fn files(files: &[Asset]) -> Value {
    let refused = |file: &Asset, ty: &'static Type| -> Value {
        let name = file.name.clone();
        Struct {
            ty,
            fields: Vec::new(),
            shows: Shows::Refusal(Box::new(move || refusal(&name, ty))),
        }
        .into()
    };
    let content = |file: &Asset| match &file.content {
        _ if file.is_outside => refused(file, &OUTSIDE),
        Content::Text(source) if sops::is_encrypted(source.text().as_bytes()) => {
            refused(file, &ENCRYPTED)
        }
        Content::Text(source) => Value {
            data: Data::Bytes(source.text().into()),
            origin: source.span(),
        },
        Content::Binary { bytes, .. } => Data::Bytes(bytes.as_slice().into()).into(),
    };
    files
        .iter()
        .map(|file| (file.name.as_str(), content(file)))
        .collect::<Dict>()
        .seen_as(&FILES)
        .into()
}

fn content(name: &[u8], file: Value) -> Result<(Text, Span)> {
    let name = String::from_utf8_lossy(name);
    match file.data {
        Data::Bytes(content) => Ok((content, file.origin)),
        Data::Struct(refused) => Err(refusal(&name, refused.ty)),
        _ => Err(refusal(&name, &OUTSIDE)),
    }
}

fn refusal(name: &str, ty: &Type) -> Error {
    Error::new(format!("{name} is a {}", ty.name)).help(if std::ptr::eq(ty, &ENCRYPTED) {
        "decrypt it first, with `sops decrypt`"
    } else {
        "copy the file into the chart, or pass it with `--set-file`"
    })
}

fn string((content, origin): (Text, Span)) -> Value {
    Value::from(content).with_origin(origin)
}

/// A file that does not exist is empty.
fn named(args: Args) -> Result<(Text, Span)> {
    args.dict(0)
        .get(args.text(1))
        .map_or(Ok(("".into(), Span::NONE)), |file| {
            content(args.text(1), file)
        })
}

fn by_base_name(
    engine: &mut Engine,
    args: Args,
    encode: fn((Text, Span)) -> Value,
) -> Result<Value> {
    let map = Dict::new();
    for (path, entry) in args.dict(0).snapshot() {
        map.set(
            path.rsplit(|&byte| byte == b'/').next().unwrap_or_default(),
            encode(content(&path, entry.value)?),
        );
    }
    to_yaml(engine, &map.into())
}
