use super::{Filter, hide};

#[test]
fn a_value_is_hidden_however_it_is_set() {
    for (line, shown) in [
        ("UPLOAD=s3cr3t with spaces", "UPLOAD=***"),
        ("PASSPHRASE=on the s3cr3t moon", "PASSPHRASE=***"),
        ("http_proxy=s3cr3t", "http_proxy=***"),
        (
            "[2025-03-01T10:00:00.123Z] + export A=s3cr3t",
            "[2025-03-01T10:00:00.123Z] + export A=***",
        ),
        ("10:00:00 ++ export 'A=s3cr3t two'", "10:00:00 ++ export 'A=***'"),
        ("+ A='it'\\''s s3cr3t'", "+ A=***"),
        ("declare -x A=\"a \\\" s3cr3t\"", "declare -x A=***"),
        ("\u{1b}[1mUPLOAD\u{1b}[0m=s3cr3t", "UPLOAD=***"),
        (
            "cmake -DTOKEN=s3cr3t -DKEY:STRING='s3cr3t 2' ..",
            "cmake -DTOKEN=*** -DKEY:STRING=*** ..",
        ),
        (
            "docker run -e x=s3cr3t --env=Y=s3cr3t -e \"Z=a b\" i",
            "docker run -e x=*** --env=Y=*** -e \"Z=***\" i",
        ),
        ("/usr/bin/env X=s3cr3t y=s3cr3t ./run", "/usr/bin/env X=*** y=*** ./run"),
        ("C:\\w>set X=s3cr3t two", "C:\\w>set X=***"),
        ("set \"X=s3cr3t two\"", "set \"X=***\""),
        ("PS> $env:X = 's3cr3t two'; ninja", "PS> $env:X = ***; ninja"),
        ("psql postgres://jo:s3@cr3t@db/a", "psql postgres://***@db/a"),
        (r"key -----BEGIN PRIVATE KEY-----\ns3cr3t\n-----END PRIVATE KEY-----", "key ***"),
        ("setx X s3cr3t", "setx X ***"),
        ("environ({'AB': 's3cr3t', 'size': 'big'})", "environ({'AB': ***, 'size': 'big'})"),
        ("  \"apiKey\": \"s3cr3t\",", "  \"apiKey\": ***,"),
        ("[('AB', 's3cr3t')]", "[('AB', ***)]"),
        ("  UPLOAD: 's3cr3t',", "  UPLOAD: ***,"),
        ("password: s3cr3t\r", "password: ***\r"),
        ("curl -H 'Authorization: Bearer s3cr3t' -o a", "curl -H 'Authorization: ***' -o a"),
        ("curl -s -u jo:s3cr3t a", "curl -s -u *** a"),
        ("upload --api-key s3cr3t --password=s3cr3t a", "upload --api-key *** --password=*** a"),
        ("git clone https://jo:s3cr3t@example.org/a", "git clone https://***@example.org/a"),
        (
            "GET https://example.org/a?access_token=s3cr3t",
            "GET https://example.org/a?access_token=***",
        ),
        ("running [b'env', b'x=s3cr3t', b'ninja']", "running [b'env', b'x=***', b'ninja']"),
    ] {
        assert_eq!(hide(line), shown);
    }
    assert_eq!(hide(&format!("using ghp_{} now", "a1B2".repeat(9))), "using *** now");
}

#[test]
fn a_command_stays_behind_its_settings() {
    for (line, shown) in [
        (
            "CCACHE_CPP2=yes CCACHE_DIR=/c g++ -c a.cpp",
            "CCACHE_CPP2=yes CCACHE_DIR=*** g++ -c a.cpp",
        ),
        ("TOKEN=s3cr3t /usr/bin/upload a", "TOKEN=*** /usr/bin/upload a"),
        ("+ A=s3cr3t B='x y' ninja check", "+ A=*** B=*** ninja check"),
        ("CCACHE_CPP2=yes mytool a.cpp", "CCACHE_CPP2=yes mytool a.cpp"),
        ("export A=s3cr3t && make", "export A=*** && make"),
        ("sh -c 'AB=s3cr3t mytool -c a.cpp'", "sh -c 'AB=*** mytool -c a.cpp'"),
        ("sh -c \"make CC=clang\" failed", "sh -c \"make CC=***\" failed"),
    ] {
        assert_eq!(hide(line), shown);
    }
}

#[test]
fn what_compilers_and_tests_print_stays() {
    let log = "c++ -DNDEBUG -DGTEST_HAS_RTTI=0 -DNAME=\"a\" -std=c++17 -Werror=date-time -c a.cpp\n\
        a.c:3:1: error: expected ';' before '}' token\n\
        a.ll:4:10: error: CHECK-TOKEN: expected string not found in input\n\
        Assertion `Kind==Other && \"KEY\"' failed.\n\
        LV: Found an estimated cost for VF=4, width=wide\n\
        ssh://git@example.org/a at 0123456789abcdef0123456789abcdef01234567\n\
        Previous value: CONFIG_DRM=m\n    url=url, auth=None,\nopts-tls=false_warns ... ok\n\
        PASS: LLVM :: a.ll\n";
    assert_eq!(hide(log), log);
}

#[test]
fn a_value_of_several_lines_is_hidden_whole() {
    for (log, shown) in [
        ("+ export 'A=one\ns3cr3t two\nthree'\nnext", "+ export 'A=***\n***\n***\nnext"),
        ("declare -x A=\"\ns3cr3t two\"\nnext", "declare -x A=***\n***\nnext"),
        ("A=one\ns3cr3t two\nSHLVL=1\nnext line", "A=***\n***\nSHLVL=1\nnext line"),
        ("+ export A=one\ns3cr3t two\n+ make", "+ export A=***\n***\n+ make"),
        ("A=one\ns3cr3ts3cr3t==\nnext line", "A=***\n***\nnext line"),
        (
            "1:00 -----BEGIN EC PRIVATE KEY-----\n1:00 s3\n1:00 -----END EC PRIVATE KEY-----\nnext",
            "1:00 ***\n***\n***\nnext",
        ),
    ] {
        assert_eq!(hide(log), shown);
    }
}

#[test]
fn a_value_that_never_ends_hides_no_error() {
    for start in ["A='open", "A=bare", "-----BEGIN PRIVATE KEY-----"] {
        let shown = hide(&format!("{start}\nFAILED: a.o\ncc -c a.c\nB=other"));
        assert!(shown.ends_with("***\nFAILED: a.o\ncc -c a.c\nB=***"), "{shown}");
    }
    let output = "some output\n".repeat(50);
    assert_eq!(hide(&format!("A=bare\n{output}B=1")), format!("A=***\n{output}B=1"));
}

#[test]
fn a_secret_that_was_seen_once_is_hidden_wherever_it_returns() {
    let mut filter = Filter::default();
    ["  CC=/usr/bin/clang", "  DEPLOY_TOKEN=s3cr3t-one", "the second line", "bGFzdCBsaW5l=="]
        .into_iter()
        .for_each(|line| filter.learn(line));
    filter.push("+ PASSWORD='s3cr3t-two'");
    filter.push("/usr/bin/clang s3cr3t-one, s3cr3t-two, the second line, bGFzdCBsaW5l==");
    assert_eq!(filter.finish(), ["+ PASSWORD=***", "/usr/bin/clang ***, ***, ***, ***"]);
}

#[test]
fn any_mix_of_fragments_keeps_its_lines() {
    let fragments = "http:// : @ / = ' \" \\ $ + - . ; é \u{1b}[ \r \n \n A_KEY x -D env export $env: eyJ \
        ghp_ sk- sk_live_ xoxb- AKIA AIza mfa. M AccountKey= DefaultEndpointsProtocol= 123456789 \
        aB3dE6gH9jK2mN5pQ8sT1 -----BEGIN PRIVATE KEY -----END";
    let fragments = Vec::from_iter(fragments.split(' ').chain([" "; 4]));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let text: String =
            (0..random.usize(..16)).map(|_| fragments[random.usize(..fragments.len())]).collect();
        assert_eq!(hide(&text).matches('\n').count(), text.matches('\n').count(), "{text:?}");
    }
}
