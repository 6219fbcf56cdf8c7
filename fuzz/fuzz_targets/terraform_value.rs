//! A value from the wire or from a state goes back to Terraform as it came.
#![no_main]

// The provider keeps its values private.
#[allow(dead_code, unused_imports)]
#[path = "../../crates/dunnage-terraform/src/cty/mod.rs"]
mod cty;

use cty::{Type, Value};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| read(bytes));

fn read(bytes: &[u8]) {
    for value in [
        Value::decode(bytes, &Type::Dynamic),
        Value::from_stored(bytes, &Type::Dynamic),
    ]
    .into_iter()
    .flatten()
    {
        let tree = value.to_node();
        Value::from_node(&tree).encode(&Type::Dynamic);
        match Value::decode(&value.encode(&Type::Dynamic), &Type::Dynamic) {
            Ok(again) => assert_eq!(again, value),
            Err(error) => assert_eq!(error.code, dunnage_syntax::Code::Limit),
        }
    }
}
