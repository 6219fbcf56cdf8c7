//! Semantic versions and constraints.

use dunnage_syntax::semver::{Constraint, Version};

use super::Param::{Object, Str};
use super::{Args, Function, Param};
use crate::value::types::{Element, IntType, Type};
use crate::{Data, Error, Field, Result, Shows, Struct, Value};

static VERSION: Type = Type::new("*semver.Version", Element::Any, &METHODS);
static OTHER: [Param; 1] = [Object(&VERSION)];

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("semver", &[Str], |_, args| {
        Ok(value_of(&parse(args, 0)?, args[0].clone()))
    }),
    Function::new("semverCompare", &[Str, Str], |engine, args| {
        engine.budget.spend(args.text(0).len())?;
        let invalid = |_| {
            Error::new("the first argument is not a version constraint").because_of(args[0].origin)
        };
        Ok(args
            .string(0)
            .parse::<Constraint>()
            .map_err(invalid)?
            .matches(&parse(args, 1)?)
            .into())
    }),
];

static METHODS: [Function; 16] = [
    Function::new("Major", &[], |_, args| Ok(number(version(args, 0).major))),
    Function::new("Minor", &[], |_, args| Ok(number(version(args, 0).minor))),
    Function::new("Patch", &[], |_, args| Ok(number(version(args, 0).patch))),
    Function::new("Prerelease", &[], |_, args| {
        Ok(version(args, 0).prerelease.into())
    }),
    Function::new("Metadata", &[], |_, args| {
        Ok(version(args, 0).metadata.into())
    }),
    Function::new("Original", &[], |_, args| Ok(original(&args[0]).into())),
    Function::new("String", &[], |_, args| {
        Ok(version(args, 0).to_string().into())
    }),
    Function::new("Compare", &OTHER, |_, args| {
        Ok(Value::int(version(args, 0).cmp(&version(args, 1)) as i64))
    }),
    Function::new("Equal", &OTHER, |_, args| {
        Ok((version(args, 0) == version(args, 1)).into())
    }),
    Function::new("LessThan", &OTHER, |_, args| {
        Ok((version(args, 0) < version(args, 1)).into())
    }),
    Function::new("LessThanEqual", &OTHER, |_, args| {
        Ok((version(args, 0) <= version(args, 1)).into())
    }),
    Function::new("GreaterThan", &OTHER, |_, args| {
        Ok((version(args, 0) > version(args, 1)).into())
    }),
    Function::new("GreaterThanEqual", &OTHER, |_, args| {
        Ok((version(args, 0) >= version(args, 1)).into())
    }),
    Function::new("IncMajor", &[], |_, args| {
        Ok(next(args, |version| [version.major.wrapping_add(1), 0, 0]))
    }),
    Function::new("IncMinor", &[], |_, args| {
        Ok(next(args, |version| {
            [version.major, version.minor.wrapping_add(1), 0]
        }))
    }),
    // A prerelease leads up to its own patch.
    Function::new("IncPatch", &[], |_, args| {
        Ok(next(args, |version| {
            [
                version.major,
                version.minor,
                version
                    .patch
                    .wrapping_add(version.prerelease.is_empty().into()),
            ]
        }))
    }),
];

fn parse(args: Args, index: usize) -> Result<Version> {
    let invalid = |_| {
        Error::new("the version is not a semantic version such as 1.2.3")
            .because_of(args[index].origin)
    };
    args.string(index).parse().map_err(invalid)
}

fn value_of(version: &Version, original: Value) -> Value {
    let fields = vec![Field {
        name: "original",
        json_name: "",
        value: original,
    }];
    Struct {
        ty: &VERSION,
        fields,
        shows: Shows::Text(version.to_string().into()),
    }
    .into()
}

fn original(value: &Value) -> String {
    let Data::Struct(object) = &value.data else {
        return String::new();
    };
    object
        .fields
        .iter()
        .filter_map(|field| field.value.as_text())
        .map(|text| text.lossy())
        .collect()
}

fn version(args: Args, index: usize) -> Version {
    original(&args[index]).parse().unwrap_or_default()
}

fn number(part: u64) -> Value {
    Data::Int(part.cast_signed(), IntType::Uint64).into()
}

fn next(args: Args, step: fn(Version) -> [u64; 3]) -> Value {
    let [major, minor, patch] = step(version(args, 0));
    let next = Version {
        major,
        minor,
        patch,
        ..Version::default()
    };
    value_of(
        &next,
        format!(
            "{}{next}",
            if original(&args[0]).starts_with('v') {
                "v"
            } else {
                ""
            }
        )
        .into(),
    )
}
