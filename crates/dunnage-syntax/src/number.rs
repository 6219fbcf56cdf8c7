//! Numbers as Go's JSON and YAML libraries pass them on.

use crate::Value;

/// What a float has become once Go has written it as JSON and read it back: `1.0` and `1e3` are
/// integers.
pub(crate) fn through_json(number: f64) -> Value {
    // Go writes the shortest digits and pads them with zeros, which past 2^53 is not the float's
    // exact value.
    let whole =
        (number.fract() == 0.0 && number.abs() < 1e19).then(|| number.to_string().parse().ok());
    whole.flatten().map_or(Value::Float(number), Value::Int)
}

/// Go's `%g` with the fewest digits that read back the same, for a finite `f32` or `f64`.
pub fn shortest_float(number: impl std::fmt::LowerExp + std::fmt::Display) -> String {
    let scientific = format!("{number:e}");
    match scientific
        .split_once('e')
        .and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)))
    {
        Some((digits, power)) if !(-4..6).contains(&power) => format!("{digits}e{power:+03}"),
        _ => number.to_string(),
    }
}
