//! The data sources.

mod live;
mod render;

use dunnage_engine::Fallible;
use dunnage_syntax::{Code, Diagnostic};

use crate::cty::Value;
use crate::protocol::schema::Block;
use crate::provider::Call;

#[derive(Clone, Copy)]
pub enum DataSource {
    One,
    Many,
    Render,
}

pub const DATA_SOURCES: [(&str, DataSource); 5] = [
    ("dunnage_resource", DataSource::One),
    ("kubernetes_resource", DataSource::One),
    ("dunnage_resources", DataSource::Many),
    ("kubernetes_resources", DataSource::Many),
    ("dunnage_render", DataSource::Render),
];

impl DataSource {
    pub fn named(name: &str) -> Result<DataSource, Diagnostic> {
        let found = DATA_SOURCES
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, source)| *source);
        found.ok_or_else(|| {
            Diagnostic::error(Code::Usage, format!("dunnage has no data source {name}"))
        })
    }

    pub fn schema(self) -> Block {
        match self {
            DataSource::One => live::one_schema(),
            DataSource::Many => live::many_schema(),
            DataSource::Render => render::schema(),
        }
    }

    pub fn validate(self, config: &Value) -> Fallible<()> {
        match self {
            DataSource::One | DataSource::Many => Ok(()),
            DataSource::Render => render::validate(config),
        }
    }

    pub async fn read(self, call: &Call<'_>, config: &Value) -> Fallible<Value> {
        match self {
            DataSource::One => live::read_one(call, config).await,
            DataSource::Many => live::read_many(call, config).await,
            DataSource::Render => render::read(call, config).await,
        }
    }
}
