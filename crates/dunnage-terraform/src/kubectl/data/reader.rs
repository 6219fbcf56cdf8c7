//! A data source that is just a schema and a read.

use crate::cty::Value;
use crate::protocol::schema::Block;
use crate::provider::Call;
use crate::resource::{DataSource, Task};

pub struct Reader {
    pub names: &'static [&'static str],
    pub schema: fn() -> Block,
    pub read: for<'a> fn(&'a Call<'a>, &'a Value) -> Task<'a, Value>,
}

impl DataSource for Reader {
    fn names(&self) -> &'static [&'static str] {
        self.names
    }

    fn version(&self) -> i64 {
        0
    }

    fn schema(&self) -> Block {
        (self.schema)()
    }

    fn read<'a>(&self, call: &'a Call, config: &'a Value) -> Task<'a, Value> {
        (self.read)(call, config)
    }
}
