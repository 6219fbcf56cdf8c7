"""What a new user does first. `python3 -m dev wheel` also runs this against the built wheel."""

from importlib.resources import files

from harness import Stack


def test_the_package_declares_its_types() -> None:
    assert files("pulumi_dunnage").joinpath("py.typed").is_file()


def test_a_program_deploys_with_the_provider_that_the_package_brings(stack: Stack) -> None:
    stack.write("""
        k8s.yaml.v2.ConfigFile("app", file="app.yaml")
        k8s.core.v1.ConfigMap("extra", metadata={"name": "extra"})
    """)
    stack.up()
    assert stack.names("configmap") == {"settings", "extra"}
    assert stack.preview() == set()
    stack.destroy()
    assert stack.names("configmap") == set()
