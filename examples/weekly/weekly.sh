#!/bin/sh
# Brings the dataset in the current folder up to date, and writes report.html and digest.md.
# It exits with 3 if the mail is stale, a builder is noisy or an outage is open, and with 1 or 2 on
# any other fault.
set -u
since=${1:?give the first day wanted, as in: weekly.sh 2025-01-01}
: "${MAIL_URL:=https://lists.llvm.org/pipermail/}" "${LISTS:=all}"
: "${BUILDBOT_URL:=https://lab.llvm.org/buildbot/}"
: "${STALE_AFTER:=3d}" "${NOISY_ABOVE:=0.1}" "${NOISY_SINCE:=4w}"

# A server that is down must not stop the page, so every step runs, and the highest code is kept.
worst=0
step() {
    buildsift "$@"
    code=$?
    [ "$code" -le "$worst" ] || worst=$code
}

step fetch --list "$LISTS" --since "$since" --base-url "$MAIL_URL"
step fetch --builds --logs --since "$since" --base-url "$BUILDBOT_URL"
step mine dataset archives -o dataset
step report dataset -o report.html
step digest dataset -o digest.md --fail-if-older "$STALE_AFTER"
step stats dataset --by builder --since "$NOISY_SINCE" --top 5 --fail-if "flake_rate>$NOISY_ABOVE"
step outages dataset --open --fail-if 'builders>0'
exit "$worst"
