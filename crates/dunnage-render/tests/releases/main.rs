mod adoption;
mod charts;
mod generated;
mod sensitive;
mod support;
