//! The provider, under the real terraform and tofu.

/// Makes a test for each program of each function that takes the program's name.
macro_rules! under_both {
    ($($name:ident),*) => {$(
        mod $name {
            #[test]
            fn terraform() {
                super::$name("terraform");
            }

            #[test]
            fn tofu() {
                super::$name("tofu");
            }
        }
    )*};
}

mod data;
mod deletions;
mod examples;
mod helm;
mod helm_parity;
mod kubectl;
mod kubectl_parity;
mod manifests;
mod migration;
mod refusals;
mod releases;
mod secrets;
mod settings;
mod setup;
mod shapes;
mod workspace;
