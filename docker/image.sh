#!/bin/sh
# Prints the name of a ZooKeeper 3.9 image that the Docker engine has. That is the
# official one if it can be pulled, and else one built from Debian 13's packages,
# with no base image and without root.
#
#   DEBIAN_MIRROR   the archive to build from; the default is the one that apt uses here
set -eu

here=$(dirname "$0")
official=zookeeper:3.9
suite=trixie
keyring=/usr/share/keyrings/debian-archive-keyring.gpg
# A change to the recipe makes a new image.
built=docent-zookeeper:$suite-$(cat "$0" "$here/entrypoint.sh" | cksum | cut -d' ' -f1)

say() { printf 'image: %s\n' "$*" >&2; }

die() {
	say "$@"
	exit 1
}

has() { command -v "$1" >/dev/null; }

pull() {
	set -- docker pull --quiet "$official"
	! has timeout || set -- timeout --foreground 60 "$@"
	"$@" >&2
}

# system_mirror prints the address of Debian's main archive in apt's configuration.
system_mirror() {
	# shellcheck disable=SC2016,SC1091 # The fields are apt's.
	apt-get indextargets --no-release-info --format '$(REPO_URI)' \
		'Identifier: Packages' 'Component: main' "Release: $(. /etc/os-release && echo "${VERSION_CODENAME:-}")" | head -n 1
}

# private_apt sees Debian 13 alone, on a system where nothing is installed.
private_apt() { apt-get -qq -c "$work/apt.conf" "$@" >&2; }

download() {
	has apt-get || die "building needs apt-get; name an image in ZOOKEEPER_IMAGE instead"
	[ -f "$keyring" ] || die "the packages cannot be verified without $keyring: install debian-archive-keyring"
	mirror=${DEBIAN_MIRROR:-$(system_mirror)}
	[ -n "$mirror" ] || die "apt knows no Debian archive here: name one in DEBIAN_MIRROR"

	mkdir -p "$work/lists/partial" "$work/cache/archives/partial" "$work/empty"
	: >"$work/status"
	printf 'deb [signed-by=%s] %s %s main\n' "$keyring" "$mirror" "$suite" >"$work/sources.list"
	cat >"$work/apt.conf" <<-CONF
		#clear APT::Update;
		#clear APT::Default-Release;
		#clear Acquire::IndexTargets::deb::DEP-11;
		Dir::Etc::SourceList "$work/sources.list";
		Dir::Etc::SourceParts "$work/empty";
		Dir::Etc::PreferencesParts "$work/empty";
		Dir::State::Lists "$work/lists";
		Dir::State::status "$work/status";
		Dir::Cache "$work/cache";
		Debug::NoLocking "true";
		Acquire::Languages "none";
		Acquire::Retries "2";
		Acquire::AllowInsecureRepositories "false";
		APT::Get::AllowUnauthenticated "false";
		APT::Install-Recommends "false";
	CONF
	{ private_apt update --error-on=any && private_apt install --download-only "$@"; } ||
		die "could not download Debian 13's packages; name a Debian archive in DEBIAN_MIRROR, or an image in ZOOKEEPER_IMAGE"
}

build() {
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	trap 'exit 1' HUP INT TERM
	chmod 755 "$work" # apt downloads as a user of its own
	umask 022
	download base-files bash coreutils grep libzookeeper-java libslf4j-java openjdk-21-jre-headless

	root=$work/root
	for deb in "$work"/cache/archives/*.deb; do
		dpkg -x "$deb" "$root"
	done
	rm -rf "$root/usr/share/doc" "$root/usr/share/locale" "$root/usr/share/man"
	# No package's set-up runs, and this is all of it that a server misses.
	java=$(find "$root/usr/lib/jvm" -type f -path '*/bin/java')
	ln -s "${java#"$root"}" "$root/usr/bin/java"
	install -m 755 "$here/entrypoint.sh" "$root/entrypoint.sh"
	install -d -m 1777 "$root/conf" "$root/data" "$root/datalog" "$root/tmp"

	tar -C "$root" --owner=0 --group=0 -cf "$work/root.tar" .
	docker import --change 'ENV PATH=/usr/bin' --change 'USER 1000:1000' --change 'CMD ["/entrypoint.sh"]' \
		"$work/root.tar" "$built" >/dev/null
}

for image in "$official" "$built"; do
	if docker image inspect "$image" >/dev/null 2>&1; then
		echo "$image"
		exit
	fi
done
if pull; then
	echo "$official"
else
	say "$official cannot be pulled; building $built from Debian's packages"
	build
	echo "$built"
fi
