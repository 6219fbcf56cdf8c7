//! Each keyword of `values.schema.json`, with Helm as the judge.

use crate::support::Case;

/// Each line is a draft, the schema of the value `a`, a value that fits it and one that does not.
const KEYWORDS: &str = r##"
2020 | {"type": ["integer", "null"]} | 2.0 | 2.5
2020 | {"const": {"b": 1, "c": [2]}} | {c: [2.0], b: 1} | {b: 1}
2020 | {"enum": [1, "b"]} | b | "1"
2020 | {"multipleOf": 0.1} | 0.3 | 0.35
2020 | {"minimum": 1, "exclusiveMaximum": 3} | 1 | 3
04 | {"minimum": 1, "exclusiveMinimum": true} | 2 | 1
2020 | {"maxLength": 2, "format": "email"} | éé | abc
2020 | {"uniqueItems": true, "minItems": 2} | [1, "1"] | [{b: 1, c: 2}, {c: 2, b: 1}]
2020 | {"prefixItems": [{"type": "string"}], "items": false} | [b] | [b, c]
07 | {"items": [{"type": "string"}], "additionalItems": {"type": "number"}} | [b, 1] | [b, c]
2020 | {"contains": {"const": 1}, "maxContains": 1} | [1, 2] | [1, 1]
07 | {"contains": {"const": 1}, "maxContains": 1} | [1, 1] | [2]
2020 | {"prefixItems": [true], "contains": {"const": 1}, "unevaluatedItems": false} | [b, 1] | [b, 1, 2]
2020 | {"propertyNames": {"maxLength": 1}, "maxProperties": 1} | {b: 1} | {bb: 1}
2020 | {"dependentRequired": {"b": ["c"]}} | {c: 1} | {b: 1}
2020 | {"dependencies": {"b": {"required": ["c"]}}} | {b: 1, c: 1} | {b: 1}
2020 | {"anyOf": [{"properties": {"b": true}}], "unevaluatedProperties": false} | {b: 1} | {c: 1}
2020 | {"oneOf": [{"minimum": 1}, {"maximum": 2}]} | 3 | 1
2020 | {"allOf": [{"minimum": 1}], "not": {"const": 2}} | 1 | 2
07 | {"if": {"type": "string"}, "then": {"minLength": 2}, "else": {"const": 1}} | 1 | b
07 | {"$ref": "#/properties/a/b", "b": {"minimum": 1}, "maximum": 1} | 2 | 0
2020 | {"$ref": "#b", "$defs": {"b": {"$anchor": "b"}, "c": {"$ref": "#/none"}}, "maximum": 1} | 1 | 2
2020 | {"$id": "https://example.com/a/b", "$ref": "c", "$defs": {"c": {"$id": "c", "minimum": 1}}} | 1 | 0
2020 | {"type": "array", "items": {"$ref": "#/properties/a"}} | [[], [[]]] | [[1]]
2020 | {"$ref": "b", "$defs": {"c": {"$dynamicAnchor": "c", "minimum": 1}, "b": {"$id": "b", "items": {"$dynamicRef": "#c"}, "$defs": {"c": {"$dynamicAnchor": "c"}}}}} | [1] | [0]
07 | {"format": "uri"} | "https://example.com:80/a b" | example.com/a
07 | {"format": "uri"} | "oci://[::1]/a" | "https://example.com:port"
07 | {"format": "hostname"} | a-b.example.com. | a_b
07 | {"format": "email"} | a+b@example.com | a..b@example.com
07 | {"format": "ipv4"} | 10.0.0.1 | 10.0.0.01
07 | {"format": "date-time"} | "2024-02-29T10:00:00.5+01:00" | "2023-02-29T10:00:00Z"
07 | {"format": "duration"} | P1DT2H | 2h
07 | {"format": "uuid"} | 123e4567-e89b-12d3-a456-426614174000 | "123"
07 | {"format": "semver"} | 1.2.3-rc.1 | v1.2.3
"##;

fn case(draft: &str, schema: &str, value: &str) -> Case {
    let url = match draft {
        "2020" => "https://json-schema.org/draft/2020-12/schema".into(),
        _ => format!("http://json-schema.org/draft-{draft}/schema#"),
    };
    let schema = format!(r#"{{"$schema": "{url}", "properties": {{"a": {schema}}}}}"#);
    let object = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}";
    Case::new(&[
        ("templates/a.yaml", object),
        ("values.schema.json", &schema),
    ])
    .values(&format!("a: {value}"))
}

#[test]
fn each_keyword_gives_helms_verdict() {
    for line in KEYWORDS.trim().lines() {
        println!("{line}");
        let [draft, schema, fit, misfit] = line.split(" | ").collect::<Vec<_>>()[..] else {
            panic!("a line has four parts");
        };
        case(draft, schema, fit).assert_same();
        case(draft, schema, misfit).assert_both_refuse(&["mine0.yaml:1:", "values.schema.json:1:"]);
    }
}

#[test]
fn a_malformed_schema_is_refused() {
    for schema in [
        "1",
        r#"{"required": true}"#,
        r#"{"required": ["b", "b"]}"#,
        r#"{"items": [true]}"#,
        r#"{"anyOf": []}"#,
        r#"{"minLength": -1}"#,
        r#"{"multipleOf": 0}"#,
        r#"{"exclusiveMinimum": true}"#,
        r#"{"description": 1}"#,
        r#"{"pattern": "(?=b)"}"#,
        r##"{"allOf": [{"$ref": "#/properties/a"}]}"##,
    ] {
        println!("{schema}");
        case("2020", schema, "1")
            .assert_both_refuse(&["not a valid JSON schema", "values.schema.json:1:"]);
    }
}

#[test]
fn a_schema_that_doubles_its_work_hits_a_limit() {
    let level = |depth: usize| {
        let next = format!(r##"{{"$ref": "#/properties/a/$defs/{}"}}"##, depth + 1);
        format!(r#""{depth}": {{"allOf": [{next}, {next}]}},"#)
    };
    let levels: String = (0..40).map(level).collect();
    let schema =
        format!(r##"{{"$ref": "#/properties/a/$defs/0", "$defs": {{{levels} "40": true}}}}"##);
    case("2020", &schema, "1").assert_refused(&["too many steps"]);
}
