#!/bin/sh
# contrib's users get the version of the library that contrib/go.mod requires,
# which the replace directive hides from us.
#
#   pin-contrib.sh         requires HEAD
#   pin-contrib.sh check   fails unless it requires a commit that contrib builds with
set -eu
cd "$(dirname "$0")/.."
module=github.com/zkdocent/docent

version_of() {
	time=$(TZ=UTC0 git log -1 --no-show-signature --format=%cd --date=format-local:%Y%m%d%H%M%S "$1")
	echo "v0.0.0-$time-$(git rev-parse "$1" | cut -c1-12)"
}

fail() {
	echo "contrib/go.mod requires $pinned, $1. Run: make pin-contrib" >&2
	exit 1
}

give_up() {
	echo "The commit that contrib requires was not checked: $1."
	exit 0
}

check() {
	[ -e .git ] || give_up "this is not a git checkout"
	pinned=$(go -C contrib list -m -f '{{.Version}}' $module)
	echo "$pinned" | grep -Eq '^v0\.0\.0-[0-9]{14}-[0-9a-f]{12}$' || fail "which is not a pseudo-version"
	commit=${pinned##*-}
	if ! git merge-base --is-ancestor "$commit" HEAD 2>/dev/null; then
		[ "$(git rev-parse --is-shallow-repository)" = false ] || give_up "this clone is shallow"
		fail "which is not in the history of HEAD"
	fi
	[ "$pinned" = "$(version_of "$commit")" ] || fail "but that commit is $(version_of "$commit")"

	tree=$(mktemp -d)
	trap 'rm -rf "$tree"' EXIT
	git archive "$commit" -- . ':!contrib' | tar -xf - -C "$tree"
	cp -R contrib "$tree"
	# With -race, it shares the compiled dependencies with the tests.
	go -C "$tree/contrib" build -race ./... || fail "with which it does not build"
}

case "$*" in
"") go -C contrib mod edit -require "$module@$(version_of HEAD)" ;;
check) check ;;
*)
	echo "usage: $0 [check]" >&2
	exit 2
	;;
esac
