#!/bin/sh
# Keeps the go.mod files in order. In this repository go.work builds every module against
# the library beside it. Users of contrib and of the command get the commit of the
# library that the module's go.mod requires, which is called its pin. The command pins
# contrib too, for Kerberos.
#
#   modules.sh tidy [-diff]   runs go mod tidy in every module
#   modules.sh pin            pins the published modules to HEAD
#   modules.sh check          fails unless the pinned source is that of the working tree
set -eu
cd "$(dirname "$0")/.."
library=github.com/zkdocent/docent
published="contrib cmd/docent" # in this order, as the second requires the first

die() {
	printf '%s\n' "$@" >&2
	exit 1
}

# pinned_by MODULE lists the modules of this repository that it requires.
pinned_by() {
	echo $library
	[ "$1" = contrib ] || echo $library/contrib
}

# go mod tidy ignores go.work, so it works on a copy of go.mod that points at the working tree.
tidy() {
	go mod tidy "$@"
	go -C test mod tidy "$@"
	copy=$(mktemp -d)
	trap 'rm -rf "$copy"' EXIT
	export GOWORK=off
	for module in $published; do
		cp "$module/go.mod" "$module/go.sum" "$copy"
		go mod edit -replace "$library=$PWD" -replace "$library/contrib=$PWD/contrib" "$copy/go.mod"
		go -C "$module" mod tidy -modfile "$copy/go.mod" "$@"
		go mod edit -dropreplace $library -dropreplace $library/contrib "$copy/go.mod"
		cp "$copy/go.mod" "$copy/go.sum" "$module"
	done
}

# changes_since COMMIT lists the files that differ from a commit, among those that go into a user's
# build through a pin. Of contrib, that is the one package that the command imports.
changes_since() {
	base=$1
	set -- go.mod '*.go' ':!*_test.go' ':!*/testdata/*' ':!internal/test/testkit' ':!examples' ':!test' ':!cmd/docent' \
		':!contrib/grpcresolver' ':!contrib/oteldocent'
	git diff --name-only "$base" -- "$@"
	git ls-files --others --exclude-standard -- "$@"
}

version_of() {
	time=$(TZ=UTC0 git log -1 --no-show-signature --format=%cd --date=format-local:%Y%m%d%H%M%S "$1")
	echo "v0.0.0-$time-$(git rev-parse "$1" | cut -c1-12)"
}

pin() {
	changes=$(changes_since HEAD)
	[ -z "$changes" ] || die "A pin names a commit, so commit these files first:" "$changes"
	for module in $published; do
		for required in $(pinned_by "$module"); do
			go -C "$module" mod edit -require "$required@$(version_of HEAD)"
		done
	done
	# Go orders commits by their time in seconds. If the next one had the same time, it
	# could pass for older than the library that it requires.
	sleep 1
}

check() {
	[ "$(git rev-parse --is-shallow-repository)" = false ] ||
		die "Checking the pins needs a clone with its history. In a shallow one, run: git fetch --unshallow"
	for module in $published; do
		for required in $(pinned_by "$module"); do
			check_pin "$module" "$required"
		done
	done
}

check_pin() {
	remedy="Commit the library, run make pin, and commit the go.mod files."
	pinned=$(sed -n "s|^.*$2 \(v[^ ]*\).*|\1|p" "$1/go.mod")
	commit=${pinned##*-}
	{ git merge-base --is-ancestor "$commit" HEAD 2>/dev/null && [ "$pinned" = "$(version_of "$commit")" ]; } ||
		die "$1 pins $2 at $pinned, which is no commit in the history of HEAD." "$remedy"
	changes=$(changes_since "$commit")
	[ -z "$changes" ] || die "$1 pins $2 at $pinned, and these files have changed since:" "$changes" "$remedy"
}

case "$*" in
tidy | "tidy -diff" | pin | check) "$@" ;;
*) die "usage: $0 tidy [-diff] | pin | check" ;;
esac
