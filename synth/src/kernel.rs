//! Mail of a kernel list, as public-inbox saves it: patches, and reports of the kernel test robot.

use fastrand::Rng;

use crate::Time;

/// Monday 2025-03-03.
const START: i64 = 1_740_960_000;
const SECONDS_APART: i64 = 300;
const TARGETS: [&str; 4] = ["x86_64", "arm64", "arm", "riscv"];

/// Two messages in every seven are reports, and the others carry the `patch`.
pub fn message(number: usize, patch: &str) -> String {
    let mut rng = Rng::with_seed(number as u64);
    let person = rng.usize(..2000);
    let person = format!("Simulated Dev {person} <dev{person}@example.org>");
    let time = Time::from_timestamp(START + SECONDS_APART * number as i64, 0).unwrap_or_default();
    let common = format!(
        "From mboxrd@z Thu Jan  1 00:00:00 1970\nDate: {}\nMessage-ID: <{number}@sim.example>\n\
         List-Id: <sim-kernel.lists.example>\nMIME-Version: 1.0\n",
        time.to_rfc2822()
    );
    if number % 7 >= 2 {
        return format!(
            "{common}From: {person}\nSubject: [PATCH] sim: change {number}\n\
             Content-Type: text/plain; charset=utf-8\n\n{patch}\n"
        );
    }
    format!(
        "{common}From: kernel test robot <lkp@intel.com>\nTo: {person}\n\
         Subject: [sim:next 3/9] error: simulated {number}\n\
         Content-Type: multipart/mixed; boundary=\"sim\"\n\n\
         --sim\nContent-Type: text/plain; charset=us-ascii\n\n{}\n\
         --sim\nContent-Type: application/gzip\nContent-Transfer-Encoding: base64\n\nH4sI\n--sim--\n\n",
        report(number, &mut rng)
    )
}

fn report(number: usize, rng: &mut Rng) -> String {
    // One commit in eight draws two reports.
    let commit = if rng.u8(..8) == 0 { number / 7 * 7 } else { number };
    let hash = format!("{:032x}{commit:08x}", Rng::with_seed(commit as u64).u128(..));
    let (file, target) = (format!("drivers/sim/part{commit}.c"), TARGETS[rng.usize(..4)]);
    let mut older = String::new();
    for _ in 0..rng.usize(10..60) {
        older += &format!(
            "   include/sim/old{}.h:{}:5: warning: unused variable 'old' [-Wunused-variable]\n           int old = sim_read({});\n               ^\n",
            rng.u16(..),
            rng.u16(..900),
            rng.u32(..)
        );
    }
    let source = String::from_iter(
        (0..60).map(|line| format!("    {line:3}\t\tsim_write(device, {});\n", rng.u32(..))),
    );
    format!(
        "tree:   https://git.example/sim/linux.git next\nhead:   {hash}\n\
         commit: {hash} [3/9] sim: change {commit}\n\
         config: {target}-randconfig-r{:03}-20250303 (attached as .config)\n\
         compiler: clang version 19.0.0\n\nAll errors (new ones prefixed by >>):\n\n{older}\
         >> {file}:12:9: error: use of undeclared identifier 'SIM_{commit}'\n\n\
         vim +/SIM_{commit} +12 {file}\n\n{source}\n---\n0-DAY CI Kernel Test Service\n",
        rng.u8(..)
    )
}
