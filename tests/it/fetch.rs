//! `fetch` against a server on loopback.

use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use synth::containers::gzip;

use crate::site::*;
use crate::support::*;

fn volumes(sandbox: &Sandbox) -> Vec<String> {
    sandbox
        .files("archives")
        .into_keys()
        .filter(|name| !name.ends_with("fetch.json"))
        .map(|name| format!("/{name}"))
        .collect()
}

#[test]
fn it_gets_the_volumes_in_the_dates_and_then_only_what_changed() {
    let (sandbox, (site, address)) = (Sandbox::new(), Site::start());
    let fetch = format!("fetch --since 2025-01-01 --base-url {address}/");
    sandbox.ok(&format!("{fetch} --until 2025-01-05"));
    assert_eq!(volumes(&sandbox), [gz(1)]);
    sandbox.ok(&fetch).prints("2 downloaded, 1 unchanged");
    assert_eq!(volumes(&sandbox), [gz(1), gz(2), gz(3).replace(".gz", "")]);
    sandbox.ok(&fetch).prints("0 downloaded, 3 unchanged");
    assert_eq!(site.files_sent.load(SeqCst), 3);
    sandbox.ok("mine archives --strict").prints("Found 9 failures");

    site.set(gz(3).trim_end_matches(".gz"), [Answer::File([week(3), week(4)].concat())]);
    sandbox.ok(&fetch.replace("2025-01-01", "2020-01-01")).prints("2 downloaded, 2 unchanged");
    sandbox.ok("mine archives --strict").prints("Found 15 failures");
    assert!(site.most_busy.load(SeqCst) <= 2);
    assert!(
        site.requests
            .lock()
            .unwrap()
            .iter()
            .all(|(.., head)| head.contains("user-agent: buildsift/"))
    );
}

#[test]
fn it_rides_out_drops_stalls_redirects_and_overload() {
    let (sandbox, (site, address)) = (Sandbox::new(), Site::start());
    let file = |index| gzip(&week(index));
    site.set(
        &gz(0),
        [Answer::Status("429 Too Many Requests\r\nRetry-After: 3"), Answer::File(file(0))],
    );
    site.set(&gz(1), [Answer::Drop(file(1)), Answer::Stall(file(1)), Answer::File(file(1))]);
    site.set(
        &gz(2),
        [
            Answer::Status("503 Service Unavailable"),
            Answer::Status("302 Found\r\nLocation: /llvm-commits/moved"),
        ],
    );
    site.set("/llvm-commits/moved", [Answer::File(file(2))]);
    site.set(gz(3).trim_end_matches(".gz"), [Answer::Status("404 Not Found")]);
    sandbox.ok(&format!("fetch --since 2024-01-01 --base-url {address} --timeout 2"));
    assert_eq!(volumes(&sandbox), [0, 1, 2, 3].map(gz));
    assert_eq!(sandbox.files("archives")[&gz(1)[1..]], file(1));
    let times: Vec<Instant> = site
        .requests
        .lock()
        .unwrap()
        .iter()
        .filter(|(_, path, _)| *path == gz(0))
        .map(|(time, ..)| *time)
        .collect();
    assert!(times[1] - times[0] >= Duration::from_secs(3), "Retry-After is heeded");
}

#[test]
fn a_volume_that_fails_leaves_no_file_and_spares_an_earlier_copy() {
    let (sandbox, (site, address)) = (Sandbox::new(), Site::start());
    let fetch = format!("fetch --base-url {address} --retries 0 --since");
    sandbox.ok(&format!("{fetch} 2025-01-14"));
    let before = sandbox.files("archives");
    site.set(&gz(0), [Answer::Status("404 Not Found")]);
    site.set(&gz(1), [Answer::File(b"<html>Down for repairs</html>".into())]);
    site.set(&gz(2), [Answer::File(gzip(&week(2))[..200].into())]);
    site.set(gz(3).trim_end_matches(".gz"), [Answer::Drop(week(9))]);
    let run = sandbox.run(&format!("{fetch} 2024-01-01")).exits(1).prints("4 failed");
    run.warns(&format!("{}: the server answered 404", gz(0)))
        .warns("not a mail archive")
        .warns("cut short")
        .warns("broke off");
    assert!(sandbox.files("archives") == before);
}

#[test]
fn lists_are_fetched_one_by_one_and_cant_name_other_folders() {
    let (sandbox, (site, address)) = (Sandbox::new(), Site::start());
    let fetch = format!("fetch --since 2025-01-14 --base-url {address} --list");
    sandbox
        .run(&format!("{fetch} all"))
        .exits(1)
        .warns("/cfe-commits/: the server answered 404")
        .prints("1 downloaded");
    assert_eq!(
        site.requests.lock().unwrap().iter().filter(|(_, path, _)| path.ends_with('/')).count(),
        9
    );
    sandbox.run(&format!("{fetch} nonesuch")).exits(2);
    sandbox.run(&format!("{fetch} ../up")).exits(2).warns("a list's name");
}

#[test]
fn proxy_variables_are_honoured() {
    let (sandbox, (origin, address), (proxy, proxy_address)) =
        (Sandbox::new(), Site::start(), Site::start());
    let fetch = || sandbox.command(&format!("fetch --since 2025-01-14 --base-url {address}"));
    let asked = |site: &Site| site.requests.lock().unwrap().drain(..).count() > 0;
    for (variables, is_proxied) in [
        (&[("http_proxy", proxy_address.as_str())][..], true),
        (&[("ALL_PROXY", &proxy_address)], true),
        (&[("https_proxy", &proxy_address)], false),
        (&[("HTTP_PROXY", &proxy_address), ("ALL_PROXY", "socks5://127.0.0.1:1")], true),
        (&[("http_proxy", &proxy_address), ("NO_PROXY", "a.test, 127.0.0.1")], false),
    ] {
        finish(fetch().envs(variables.iter().copied())).exits(0);
        assert_eq!((asked(&proxy), asked(&origin)), (is_proxied, !is_proxied), "{variables:?}");
    }
    for unusable in ["socks5://me:secret@127.0.0.1:1", "ftp://127.0.0.1:1"] {
        let run = finish(fetch().env("ALL_PROXY", unusable)).exits(2).warns("ALL_PROXY");
        assert!(!run.err.contains("secret") && !asked(&origin));
    }
}

fn current() -> String {
    gz(3).replace(".gz", "")
}

#[test]
fn the_neighbouring_volume_is_taken_near_its_edge() {
    let (sandbox, (_, address)) = (Sandbox::new(), Site::start());
    sandbox.ok(&format!("fetch --since 2024-12-30 --until 2025-01-06 --base-url {address}"));
    assert_eq!(volumes(&sandbox), [0, 1, 2].map(gz));
}

#[test]
fn a_download_never_replaces_a_file_with_less_than_it_held() {
    let (sandbox, (site, address)) = (Sandbox::new(), Site::start());
    let fetch = format!("fetch --since 2025-01-14 --base-url {address} --retries 0");
    let serve = |bytes: &[u8]| site.set(&current(), [Answer::Unsized("200 OK", bytes.into())]);
    let whole = reports(31..38);
    serve(&whole[..whole.len() - 100]);
    sandbox.run(&fetch).exits(1).warns("cut short");
    assert!(volumes(&sandbox).is_empty());

    for good in [reports(31..34), whole.clone()] {
        serve(&good);
        sandbox.ok(&fetch).prints("1 downloaded");
    }
    assert!(site.requests.lock().unwrap().iter().all(|(.., head)| !head.contains("same")));
    for less in [Answer::Unsized("200 OK", reports(31..37)), Answer::File(reports(31..37))] {
        site.set(&current(), [less]);
        sandbox.run(&fetch).exits(1).warns("the server sent less");
        assert_eq!(sandbox.files("archives")[&current()[1..]], whole);
    }

    serve(&reports(32..45));
    sandbox.ok(&fetch).warns("the earlier one is kept");
    sandbox.ok("mine archives").prints("Found 14 failures");
}

#[test]
fn a_cut_index_and_a_bot_check_are_errors_that_say_so() {
    let (sandbox, (site, address)) = (Sandbox::new(), Site::start());
    let fetch = format!("fetch --since 2025-01-14 --base-url {address} --retries 0");
    let index = format!("<table><tr><td><a href=\"{}.txt\">text</a>", WEEKS[3]);
    let check = "<html><title>Making sure you&#39;re not a bot!</title></html>";
    for (answer, words) in [
        (Answer::Unsized("200 OK", index.clone().into()), "the index is cut short"),
        (Answer::File(format!("<HTML>{index}").into()), "the index is cut short"),
        (Answer::File(check.into()), "download the files in a browser"),
        (Answer::Unsized("403 Forbidden", check.into()), "a bot check"),
    ] {
        site.set("/llvm-commits/", [answer]);
        sandbox.run(&fetch).exits(2).warns(words);
    }
    site.set("/llvm-commits/", [Answer::Unsized("200 OK", (index + "</table>").into())]);
    sandbox.ok(&fetch);
}

#[cfg(unix)]
#[test]
fn an_interrupted_download_leaves_no_partial_file_for_good() {
    let (sandbox, (site, address)) = (Sandbox::new(), Site::start());
    let fetch = format!("fetch --since 2025-01-14 --base-url {address}");
    sandbox.write("archives/llvm-commits/notes", "");
    let partial_files =
        || volumes(&sandbox).iter().filter(|name| name.contains(".buildsift-")).count();
    site.set(&current(), [Answer::Stall(week(3))]);
    for (signal, code, left) in [("-INT", Some(130), 0), ("-KILL", None, 1)] {
        let mut child =
            sandbox.command(&fetch).stderr(std::process::Stdio::null()).spawn().unwrap();
        while partial_files() == 0 && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(10));
        }
        finish(
            std::process::Command::new("sh").args(["-c", &format!("kill {signal} {}", child.id())]),
        )
        .exits(0);
        assert_eq!((child.wait().unwrap().code(), partial_files()), (code, left));
    }
    site.set(&current(), [Answer::File(week(3))]);
    sandbox.ok(&fetch);
    assert_eq!(partial_files(), 0);
}

/// Runs the lines of the crontab in docs/fetch.md, once a day for a week.
#[cfg(unix)]
#[test]
fn the_cron_recipe_keeps_up_with_a_growing_volume() {
    let (sandbox, (site, address)) = (Sandbox::new(), Site::start());
    let docs = std::fs::read_to_string(repository("docs/fetch.md")).unwrap();
    let job = docs.lines().find_map(|line| line.split_once("* * * ")).unwrap().1;
    let job = job
        .replace("buildsift fetch", &format!("buildsift fetch --base-url {address}"))
        .replace("buildsift ", concat!(env!("CARGO_BIN_EXE_buildsift"), " "));
    sandbox.write("llvm-ci/notes", "");
    for day in 1..=7 {
        site.set(&current(), [Answer::File(reports(31..31 + 2 * day))]);
        let mut cron = std::process::Command::new("sh");
        cron.args(["-c", &job]).env_clear().env("HOME", sandbox.path(""));
        assert_eq!(finish(&mut cron).exits(0).err, "");
    }
    assert_eq!(
        pick(&sandbox.manifest("llvm-ci/out"), &["messages", "duplicates"]),
        serde_json::json!([20, 0])
    );
}

#[test]
fn a_plain_volume_gives_way_to_the_finished_one_once_that_holds_all_its_mail() {
    let (sandbox, (site, address)) = (Sandbox::new(), Site::start());
    let fetch = format!("fetch --since 2025-01-14 --until 2025-01-15 --base-url {address}");
    sandbox.ok(&fetch);
    sandbox.ok("mine archives --strict");
    let links = format!("<a href=\"{}.txt.gz\"> <a href=\"Week-of-Mon-20250120.txt\">", WEEKS[3]);
    site.set("/llvm-commits/", [Answer::File(links.into())]);

    // The server's packed copy still lags, so the plain one stays, and is brought up to date.
    let whole = [week(3), week(4)].concat();
    let first = &whole[..memchr::memmem::find(&whole, b"\nFrom ").unwrap() + 1];
    site.set(&gz(3), [Answer::File(gzip(first))]);
    site.set(&current(), [Answer::File(whole.clone())]);
    sandbox.ok(&fetch);
    assert_eq!(sandbox.files("archives")[&current()[1..]], whole);

    site.set(&gz(3), [Answer::File(gzip(&whole))]);
    sandbox.ok(&fetch).prints("1 downloaded");
    assert_eq!(volumes(&sandbox), [gz(3)]);
    sandbox.ok(&fetch).prints("0 downloaded, 1 unchanged");
    sandbox.ok("mine archives --strict").prints("Found 6 failures (0 duplicates");
}
