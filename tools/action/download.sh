#!/usr/bin/env bash
# A step of action.yml: installs a release's binary. Where there is none, it sets the output source_hash, and the
# next steps build one.
set -euo pipefail
cd "$GITHUB_ACTION_PATH"

build_instead() {
    echo "::notice::$1, so agent-loop is built from source."
    # hashFiles() sees only the workspace, and this action is not in it.
    hash=$(find Cargo.* SKILL.md docs/samples src -type f -print0 | sort -z | xargs -0 cat | cksum | cut -d' ' -f1)
    echo "source_hash=$hash" >>"$GITHUB_OUTPUT"
    exit 0
}

own_version=$(sed -n '/^version = /{s/.*"\(.*\)"/\1/p;q;}' Cargo.toml)
version=${VERSION:-$own_version}
version=${version#v}
[[ $version != source ]] || build_instead "That was asked for"

case $(uname -sm) in
"Linux x86_64") target=x86_64-unknown-linux-musl ;;
"Linux aarch64") target=aarch64-unknown-linux-musl ;;
"Darwin x86_64") target=x86_64-apple-darwin ;;
"Darwin arm64") target=aarch64-apple-darwin ;;
*) build_instead "No release has a binary for $(uname -sm)" ;;
esac

name=agent-loop-$version-$target
url=${RELEASES_URL:-$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download}/v$version
folder=$(mktemp -d "$RUNNER_TEMP/agent-loop-download.XXXXXX")
for file in SHA256SUMS "$name.tar.gz"; do
    curl --fail --silent --show-error --location --retry 3 --max-time 300 --output "$folder/$file" "$url/$file" && continue
    # The source here is of one version, and cannot stand in for another.
    if [[ $version != "$own_version" ]]; then
        echo "::error::$url/$file cannot be downloaded. Check the input version."
        exit 1
    fi
    build_instead "$url/$file cannot be downloaded"
done

cd "$folder"
if command -v sha256sum >/dev/null; then sum=(sha256sum); else sum=(shasum -a 256); fi
if ! grep -qxF "$("${sum[@]}" "$name.tar.gz")" SHA256SUMS; then
    echo "::error::$url/$name.tar.gz does not have the sum that SHA256SUMS gives, so it is not run."
    exit 1
fi
tar -xzf "$name.tar.gz" "$name/agent-loop"
mkdir -p "$RUNNER_TEMP/agent-loop/bin"
mv "$name/agent-loop" "$RUNNER_TEMP/agent-loop/bin"
echo "Installed agent-loop $version, whose sum is right."
