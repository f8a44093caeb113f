#!/bin/sh
# Keeps what can't be fetched again, the dataset and Buildbot's history, in a draft release on GitHub.
# A release doesn't expire as caches and artifacts do, and only collaborators can see a draft.
set -eu
release=buildsift-data

# Their names sort by time. An upload that broke off has another state.
saved_copies() {
    gh release view "$release" --json assets \
        --jq '[.assets[] | select(.state == "uploaded") | .name] | sort | .[]'
}

case ${1:-} in
restore)
    # Any error stops the job here. Starting afresh would later replace the only copy.
    releases=$(gh release list --limit 1000 --json tagName --jq '.[].tagName')
    if ! echo "$releases" | grep -qx "$release"; then
        gh release create "$release" --draft --title "$release" --notes "The weekly job's data."
        exit
    fi
    copies=$(saved_copies)
    [ -n "$copies" ] || exit 0
    gh release download "$release" --pattern "$(echo "$copies" | tail -n 1)" --output saved.tar --clobber
    tar -xf saved.tar
    rm saved.tar
    ;;
save)
    name=data-$(date -u +%Y%m%dT%H%M%S).tar
    mkdir -p archives/buildbot
    tar -cf "$name" dataset archives/buildbot
    copies=$(saved_copies)
    gh release upload "$release" "$name"
    rm "$name"
    # The copy before this one stays too.
    for old in $(echo "$copies" | sed '$d'); do
        gh release delete-asset "$release" "$old" --yes
    done
    ;;
*)
    echo "usage: keep.sh restore | save" >&2
    exit 2
    ;;
esac
