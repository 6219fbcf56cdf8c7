use std::fs;

use dunnage_fetch::{Fetcher, GitQuery, Settings};
use dunnage_testkit::{WebReply, WebServer};

use crate::support::*;

fn git(home: &Home, args: &str) -> String {
    let settings =
        "-c user.name=me -c user.email=me@example.com -c commit.gpgSign=false -c tag.gpgSign=false";
    home.run(&format!(
        "git {settings} -c protocol.file.allow=always {args}"
    ))
    .trim()
    .to_owned()
}

/// Commits `a.yaml` in a repository, which is made if need be. Gives the commit's hash.
fn commit(home: &Home, repository: &str, content: &str) -> String {
    home.write(&format!("{repository}/a.yaml"), content);
    for args in [
        "init --quiet",
        "symbolic-ref HEAD refs/heads/main",
        "add .",
        "commit --quiet -m change",
    ] {
        git(home, &format!("-C {repository} {args}"));
    }
    git(home, &format!("-C {repository} rev-parse HEAD"))
}

fn url_of(home: &Home) -> String {
    format!("file://{}", home.path("origin").display())
}

fn read(fetcher: &Fetcher, url: &str, reference: &str) -> Result<String, String> {
    let folder = fetcher
        .checkout(&GitQuery {
            url,
            reference: Some(reference),
            submodules: true,
        })
        .map_err(said)?;
    assert!(!folder.join(".git").exists());
    Ok(fs::read_to_string(folder.join("a.yaml")).unwrap())
}

#[test]
fn branches_tags_and_commits_are_checked_out_and_cached() {
    let home = Home::new();
    let first = commit(&home, "origin", "first");
    for args in [
        "tag light",
        "tag -a -m note v1",
        "branch fix/main",
        "tag both",
    ] {
        git(&home, &format!("-C origin {args}"));
    }
    commit(&home, "origin", "second");
    git(&home, "-C origin branch both");
    let url = url_of(&home);
    for _ in 0..2 {
        for reference in ["", "main", "refs/heads/both"] {
            assert_eq!(
                read(&home.fetcher(), &url, reference).unwrap(),
                "second",
                "{reference}"
            );
        }
        for reference in ["light", "v1", "fix/main", "both", &first] {
            assert_eq!(
                read(&home.fetcher(), &url, reference).unwrap(),
                "first",
                "{reference}"
            );
        }
    }
    // One for each commit, and one for the annotated tag.
    assert_eq!(fs::read_dir(home.path("cache/git")).unwrap().count(), 3);
    assert_fails(read(&home.fetcher(), &url, &first[..7]), "by its full hash");

    let during_one_render = home.fetcher();
    assert_eq!(read(&during_one_render, &url, "main").unwrap(), "second");
    commit(&home, "origin", "third");
    assert_eq!(read(&during_one_render, &url, "main").unwrap(), "second");
    assert_eq!(read(&home.fetcher(), &url, "main").unwrap(), "third");
    assert_eq!(
        read(&Fetcher::new(Settings::default()), &url, "main").unwrap(),
        "third"
    );

    fs::remove_dir_all(home.path("origin")).unwrap();
    assert_eq!(read(&home.fetcher(), &url, &first).unwrap(), "first");
    assert_fails(
        read(&home.fetcher(), &url, "main"),
        "cannot check out \"main\" of file://",
    );
}

#[test]
fn renders_at_once_share_a_checkout() {
    let home = Home::new();
    commit(&home, "origin", "content");
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                assert_eq!(
                    read(&home.fetcher(), &url_of(&home), "main").unwrap(),
                    "content"
                )
            });
        }
    });
    assert_eq!(fs::read_dir(home.path("cache/git")).unwrap().count(), 1);
}

#[test]
fn submodules_come_along_and_a_hooks_repository_is_left_alone() {
    if is_rerun() {
        let (fetcher, url) = (
            Fetcher::new(Settings::from_env()),
            std::env::var("ORIGIN").unwrap(),
        );
        for submodules in [true, false] {
            let folder = fetcher
                .checkout(&GitQuery {
                    url: &url,
                    reference: None,
                    submodules,
                })
                .unwrap();
            assert_eq!(folder.join("inner/a.yaml").exists(), submodules);
        }
        return;
    }
    let home = Home::new();
    for repository in ["inner", "origin", "own"] {
        commit(&home, repository, repository);
    }
    git(&home, "-C origin submodule --quiet add ../inner");
    commit(&home, "origin", "with a submodule");
    let own = home.path("own/.git").display().to_string();
    home.rerun(&[
        ("ORIGIN", &url_of(&home)),
        ("GIT_ALLOW_PROTOCOL", "file"),
        ("GIT_DIR", &own),
        ("GIT_INDEX_FILE", &format!("{own}/index")),
    ]);
    assert_eq!(
        git(&home, "-C own status --porcelain") + &git(&home, "-C own remote"),
        ""
    );
}

#[test]
fn text_never_becomes_an_option() {
    let home = Home::new();
    let fetcher = home.fetcher();
    for url in [
        "--version",
        "-x:y",
        "ssh://-x/y",
        "me@-x:y",
        "ext::true",
        "other://x/y",
        "origin",
        "file://a\nb",
    ] {
        assert_fails(
            read(&fetcher, url, "main"),
            "not an https, http, ssh, git or file URL",
        );
    }
    for reference in ["--all", "+main", "main:other", "refs/*", "a b", "^main"] {
        assert_fails(
            read(&fetcher, &url_of(&home), reference),
            "not the name of a branch",
        );
    }
}

#[test]
fn a_failure_shows_no_token() {
    let server = WebServer::start(|_| WebReply::status(404));
    let url = format!("http://{PASSWORD}@{}/repo.git", server.host());
    assert_fails(read(&Home::new().fetcher(), &url, "main"), "not found");
}
