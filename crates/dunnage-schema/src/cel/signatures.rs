//! Every operator and function, with the types that it takes.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::types::Ty;

/// Names, a colon, parameters, an arrow and the result. `A` and `B` are any type. `T` is each of
/// the types after `for`, in turn. A method's name starts with a dot.
const TABLE: &str = "
== != : A A -> bool
< <= > >= : T T -> bool for bool string bytes timestamp duration
< <= > >= : T int -> bool for int uint double
< <= > >= : T uint -> bool for int uint double
< <= > >= : T double -> bool for int uint double
! : bool -> bool
- : T -> T for int double
+ - * / : T T -> T for int uint double
% : T T -> T for int uint
+ : T T -> T for string bytes duration list/A
+ - : timestamp duration -> timestamp
+ : duration timestamp -> timestamp
- : T T -> duration for timestamp duration
in : A T -> bool for list/A map/A/B
size .size : T -> int for string bytes list/A map/A/B
type : A -> type
dyn : A -> dyn
bool : T -> bool for bool string
int : T -> int for int uint double string timestamp duration
uint : T -> uint for int uint double string
double : T -> double for int uint double string
string : T -> string for bool int uint double string bytes timestamp duration ip cidr
bytes : T -> bytes for bytes string
duration : T -> duration for duration string int
timestamp : T -> timestamp for timestamp string int
.getHours .getMinutes .getSeconds .getMilliseconds : T -> int for timestamp duration
.getFullYear .getMonth .getDate .getDayOfMonth .getDayOfWeek .getDayOfYear : timestamp -> int
.getFullYear .getMonth .getDate .getDayOfMonth .getDayOfWeek .getDayOfYear : timestamp string -> int
.getHours .getMinutes .getSeconds .getMilliseconds : timestamp string -> int
.contains .startsWith .endsWith .matches matches : string string -> bool
.lowerAscii .upperAscii .trim strings.quote : string -> string
.charAt .substring : string int -> string
.substring : string int int -> string
.indexOf .lastIndexOf : string string -> int
.indexOf .lastIndexOf : string string int -> int
.replace : string string string -> string
.replace : string string string int -> string
.split .findAll : string string -> list/string
.split .findAll : string string int -> list/string
.find : string string -> string
.join : list/string -> string
.join : list/string string -> string
.format : string list/A -> string
.isSorted : list/T -> bool for bool int uint double string bytes timestamp duration
.min .max : list/T -> T for bool int uint double string bytes timestamp duration
.sum : list/T -> T for int uint double duration
.indexOf .lastIndexOf : list/A A -> int
.distinct .reverse .sort : list/A -> list/A
.slice : list/A int int -> list/A
.flatten : list/A -> list/dyn
.flatten : list/A int -> list/dyn
.first .last : list/A -> optional/A
lists.range : int -> list/int
sets.contains sets.equivalent sets.intersects : list/A list/A -> bool
optional.of optional.ofNonZeroValue : A -> optional/A
optional.none : -> optional/dyn
optional.unwrap .unwrapOpt : list/optional/A -> list/A
.hasValue : optional/A -> bool
.value : optional/A -> A
.or : optional/A optional/A -> optional/A
.orValue : optional/A A -> A
isURL isQuantity isIP isCIDR isSemver ip.isCanonical : string -> bool
url : string -> url
.getScheme .getHost .getHostname .getPort .getEscapedPath : url -> string
.getQuery : url -> map/string/list/string
quantity : string -> quantity
sign .sign .asInteger : quantity -> int
.isInteger : quantity -> bool
.asApproximateFloat : quantity -> double
.add .sub : quantity T -> quantity for quantity int
.isLessThan .isGreaterThan : T T -> bool for quantity semver
.compareTo : T T -> int for quantity semver
semver : string -> semver
semver : string bool -> semver
isSemver : string bool -> bool
.major .minor .patch : semver -> int
ip : string -> ip
.family : ip -> int
.isUnspecified .isLoopback .isLinkLocalMulticast .isLinkLocalUnicast .isGlobalUnicast : ip -> bool
cidr : string -> cidr
.containsIP : cidr T -> bool for ip string
.containsCIDR : cidr T -> bool for cidr string
.ip : cidr -> ip
.masked : cidr -> cidr
.prefixLength : cidr -> int
format.dns1123Label format.dns1123Subdomain format.dns1035Label format.qualifiedName format.labelValue : -> format
format.dns1123LabelPrefix format.dns1123SubdomainPrefix format.dns1035LabelPrefix : -> format
format.uri format.uuid format.byte format.date format.datetime : -> format
format.named : string -> optional/format
.validate : format string -> optional/list/string
";

pub(super) struct Signature {
    parameters: Vec<Ty<'static>>,
    result: Ty<'static>,
}

static SIGNATURES: LazyLock<FxHashMap<&str, Vec<Signature>>> = LazyLock::new(|| {
    let mut signatures: FxHashMap<&str, Vec<Signature>> = FxHashMap::default();
    for line in TABLE.lines() {
        let (line, choices) = line.split_once(" for ").unwrap_or((line, "dyn"));
        let Some((names, (parameters, result))) = line
            .split_once(" :")
            .and_then(|(a, b)| Some((a, b.split_once("-> ")?)))
        else {
            continue;
        };
        for (name, choice) in names
            .split(' ')
            .flat_map(|name| choices.split(' ').map(move |choice| (name, choice)))
        {
            let read = |text: &'static str| {
                read(
                    &mut text
                        .split('/')
                        .flat_map(|it| if it == "T" { choice } else { it }.split('/')),
                )
            };
            let signature = Signature {
                parameters: parameters.split_whitespace().map(read).collect(),
                result: read(result),
            };
            signatures.entry(name).or_default().push(signature);
        }
    }
    signatures
});

fn read(words: &mut dyn Iterator<Item = &'static str>) -> Ty<'static> {
    match words.next() {
        Some(name @ ("list" | "optional")) => Ty::of(name, read(words)),
        Some("map") => Ty::Named("map", vec![read(words), read(words)]),
        Some("dyn") | None => Ty::Dyn,
        Some(name) => Ty::plain(name),
    }
}

/// The minor release from which a new CRD may call a function. That is one after the release that
/// added it.
pub(super) fn first_release(name: &str) -> u32 {
    match name {
        ".distinct" | ".flatten" | ".reverse" | ".slice" | ".sort" | ".sortBy" | "lists.range" => {
            35
        }
        "semver" | "isSemver" => 34,
        "ip" | "isIP" | "cidr" | "isCIDR" | "ip.isCanonical" => 31,
        _ if name.starts_with("format.") => 32,
        _ => 0,
    }
}

/// The same for a macro with two variables, such as `items.all(index, item, item > index)`.
pub(super) const FIRST_WITH_TWO_VARIABLES: u32 = 33;

pub(super) fn named(name: &str) -> &'static [Signature] {
    SIGNATURES.get(name).map_or(&[], Vec::as_slice)
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    SIGNATURES.keys().copied()
}

/// The type of a call, if the function takes such arguments.
pub(super) fn result<'a>(name: &str, arguments: &[Ty<'a>]) -> Option<Ty<'a>> {
    let candidates = named(name)
        .iter()
        .filter(|signature| signature.parameters.len() == arguments.len());
    let results = candidates.filter_map(|signature| {
        let mut bound = [None, None];
        let fits = signature
            .parameters
            .iter()
            .zip(arguments)
            .all(|(wanted, given)| bind(wanted, given, &mut bound));
        fits.then(|| substitute(&signature.result, &bound))
    });
    results.reduce(|left, right| left.join(&right).unwrap_or(Ty::Dyn))
}

fn variable(ty: &Ty) -> Option<usize> {
    ["A", "B"].iter().position(|name| *name == ty.parts().0)
}

fn bind<'a>(wanted: &Ty<'a>, given: &Ty<'a>, bound: &mut [Option<Ty<'a>>; 2]) -> bool {
    if let Some(slot) = variable(wanted).map(|index| &mut bound[index]) {
        *slot = slot
            .as_ref()
            .map_or(Some(given.clone()), |earlier| earlier.join(given));
        return slot.is_some();
    }
    match (wanted.parts(), given.parts()) {
        ((_, inner), ("dyn", _)) => inner.iter().all(|wanted| bind(wanted, given, bound)),
        ((left, ours), (right, theirs)) if left == right => {
            ours.iter().zip(theirs).all(|(a, b)| bind(a, b, bound))
        }
        _ => wanted.join(given).is_some(),
    }
}

fn substitute<'a>(ty: &Ty<'a>, bound: &[Option<Ty<'a>>; 2]) -> Ty<'a> {
    match (variable(ty), ty) {
        (Some(index), _) => bound[index].clone().unwrap_or(Ty::Dyn),
        (_, Ty::Named(name, inner)) => {
            Ty::Named(name, inner.iter().map(|it| substitute(it, bound)).collect())
        }
        _ => ty.clone(),
    }
}
